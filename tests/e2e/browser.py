"""Headless Chromium for tests, through a WebDriver server of their own on loopback."""
import http.client
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest

from support import need

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--window-size=1400,1000"]
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class Browser:
    def __init__(self, case):
        need("chromium", "chromedriver")
        driver = subprocess.Popen(["chromedriver", "--port=0"], env=case.env, text=True, stdin=subprocess.DEVNULL,
                                  stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        case.addClassCleanup(driver.stdout.close)
        case.addClassCleanup(driver.wait)
        case.addClassCleanup(driver.terminate)
        ports = (re.search(r"started successfully on port (\d+)", line) for line in driver.stdout)
        self.port = next((int(found[1]) for found in ports if found), None)
        if not self.port:
            raise unittest.SkipTest("chromedriver does not start")
        sandbox = [] if os.geteuid() else ["--no-sandbox"]
        flags = [*FLAGS, *sandbox, f"--user-data-dir={tempfile.mkdtemp(dir=case.dir)}"]
        self.prefix = "/session"
        session = self.call("", {"capabilities": {"alwaysMatch": {
            "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}}})
        self.prefix += "/" + session["sessionId"]
        case.addClassCleanup(self.call, "", method="DELETE")

    def call(self, path, body=None, method="POST"):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=200)
        try:
            connection.request(method, self.prefix + path, json.dumps(body or {}) if method == "POST" else None)
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        if response.status != http.client.OK:
            raise AssertionError(f"{path}: {value['message']}")
        return value

    def open(self, path):
        self.call("/url", {"url": "about:blank"})
        self.requests()
        self.call("/url", {"url": path.as_uri()})

    def evaluate(self, expression, *arguments):
        return self.call("/execute/sync", {"script": f"return {expression}", "args": arguments})

    def texts(self, selector):
        return self.evaluate("[...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def find(self, selector, text=""):
        """The first element that matches and holds the text."""
        found = self.evaluate("[...document.querySelectorAll(arguments[0])]"
                              ".find((e) => e.textContent.includes(arguments[1]))", selector, text)
        if not found:
            raise AssertionError(f"no {selector} holds {text!r}: {self.texts(selector)[:40]}")
        return found

    def click(self, selector, text=""):
        element = self.find(selector, text)
        self.evaluate("arguments[0].scrollIntoView({block: 'center'})", element)
        self.call(f"/element/{element[ELEMENT]}/click")

    def type(self, selector, text):
        self.call(f"/element/{self.find(selector)[ELEMENT]}/value", {"text": text})

    def width(self, selector, text=""):
        return self.evaluate("arguments[0].getBoundingClientRect().width", self.find(selector, text))

    def problems(self):
        """Script errors and refusals by the page's security policy, since the last call."""
        return [entry["message"] for entry in self.call("/se/log", {"type": "browser"}) if entry["level"] == "SEVERE"]

    def requests(self):
        """The addresses that the page has asked for since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.call("/se/log", {"type": "performance"})]
        return [event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"]
