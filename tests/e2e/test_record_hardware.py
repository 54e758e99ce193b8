"""The events that `record` chooses on machines with precise hardware, from their sysfs trees and kernels' answers."""
import json
import os
import struct

from recording import RecordingCase

HARDWARE, RAW, ATOM, IBS, SPE = 0, 4, 10, 11, 12
SAMPLE_ADDR, SAMPLE_BRANCH_STACK, SAMPLE_WEIGHT, SAMPLE_DATA_SRC = 1 << 3, 1 << 11, 1 << 14, 1 << 15
BRANCH_USER, BRANCH_ANY, BRANCH_ANY_CALL, BRANCH_CALL_STACK = 1, 1 << 3, 1 << 4, 1 << 11
with open("/sys/devices/system/cpu/online") as online:
    CPUS = online.read().strip()

CORE = {"type": RAW, "format/event": "config:0-7", "events/cpu-cycles": "event=0x3c"}
INTEL = {"cpu": {**CORE, "caps/max_precise": 3, "caps/branches": 32}}
HYBRID = {"cpu_core": {**INTEL["cpu"], "cpus": 0}, "cpu_atom": {**INTEL["cpu"], "type": ATOM, "cpus": 1}}
AMD = {"cpu": {**CORE, "caps/max_precise": 0}, "ibs_op": {"type": IBS, "format/cnt_ctl": "config:19"}}
NEW_AMD = {**AMD, "ibs_op": {**AMD["ibs_op"], "format/swfilt": "config2:0"}}
ARM = {"armv8_pmuv3_0": {**CORE, "type": 8, "cpus": CPUS}}
SPE_FORMATS = {"format/ts_enable": "config:0", "format/jitter": "config:16"}
ARM_SPE = {**ARM, "arm_spe_0": {"type": SPE, "cpumask": CPUS, **SPE_FORMATS}}


class Hardware(RecordingCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.kernel = cls.compile("other_machine.c", "-shared", "-fPIC", "-ldl", name="other_machine.so")

    def record_on(self, machine, pmus, *args, max_precise=3):
        """Returns what precip said, and the attrs that the kernel accepted."""
        if not machine.endswith("-user") and os.geteuid():
            self.skipTest("needs the right to sample the kernel")
        sysfs = self.dir / f"sys-{len(list(self.dir.glob('sys-*')))}"
        for pmu, files in pmus.items():
            for name, text in files.items():
                path = sysfs / "bus/event_source/devices" / pmu / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        log = sysfs / "log"
        done = self.precip("record", *args, "--", self.frames, "deep", "0.02", env={
            "LD_PRELOAD": str(self.kernel), "MACHINE": machine, "MAX_PRECISE": str(max_precise),
            "SYSFS_PATH": str(sysfs), "ATTR_LOG": str(log), "SPE_BYTES": str(self.dir / "spe"),
            "ASAN_OPTIONS": self.env["ASAN_OPTIONS"] + ":verify_asan_link_order=0"})
        return done.stderr, [json.loads(line) for line in log.read_text().splitlines()]

    def assert_attr(self, attr, **expected):
        self.assertEqual({key: attr[key] for key in expected}, expected)

    def test_intel_gets_the_highest_level_of_pebs(self):
        for level in 3, 2:
            said, attrs = self.record_on("intel", INTEL, max_precise=level)
            self.assert_attr(attrs[0], type=HARDWARE, config=0, precise_ip=level, freq=1)
            self.assertIn("PEBS", said)
            self.assertEqual(self.json("evlist")["events"][0]["precise_ip"], level)

    def test_intel_as_an_ordinary_user(self):
        said, attrs = self.record_on("intel-user", INTEL)
        self.assert_attr(attrs[0], precise_ip=3, exclude_kernel=1)
        self.assertIn("cycles:Pu", said)

    def test_a_guest_without_pebs_gets_plain_cycles(self):
        said, attrs = self.record_on("intel", {"cpu": {**CORE, "caps/max_precise": 0}}, max_precise=0)
        self.assert_attr(attrs[0], type=HARDWARE, precise_ip=0)
        self.assertIn("not precise", said)

    def test_hybrid_intel_opens_each_kind_of_core(self):
        if not CPUS.startswith("0-"):
            self.skipTest("needs CPUs 0 and 1")
        _, attrs = self.record_on("intel", HYBRID)
        self.assertEqual({(attr["config"] >> 32, attr["cpu"], attr["precise_ip"]) for attr in attrs},
                         {(RAW, 0, 3), (ATOM, 1, 3)})

    def test_branches_addresses_and_weights(self):
        self.assert_attr(self.record_on("intel", INTEL, "-b")[1][0], branch_sample_type=BRANCH_ANY)
        self.assert_attr(self.record_on("intel", INTEL, "-j", "any_call,u")[1][0],
                         branch_sample_type=BRANCH_ANY_CALL | BRANCH_USER)
        stack = self.record_on("intel", INTEL, "--call-graph", "lbr")[1][0]
        self.assertTrue(stack["branch_sample_type"] & BRANCH_CALL_STACK and stack["sample_type"] & SAMPLE_BRANCH_STACK)
        wanted = SAMPLE_ADDR | SAMPLE_DATA_SRC | SAMPLE_WEIGHT
        self.assertEqual(self.record_on("intel", INTEL, "-d", "-W")[1][0]["sample_type"] & wanted, wanted)

    def test_amd_gets_ibs(self):
        said, attrs = self.record_on("amd", AMD)
        self.assert_attr(attrs[0], type=HARDWARE, precise_ip=2, exclude_kernel=0)
        self.assertIn("IBS", said)

    def test_amd_as_an_ordinary_user_gets_ibs_only_where_it_can_filter(self):
        said, attrs = self.record_on("amd-user", NEW_AMD)
        self.assert_attr(attrs[0], type=IBS, config2=1, exclude_kernel=1)
        self.assertIn("IBS", said)
        said, attrs = self.record_on("amd-user", AMD)
        self.assert_attr(attrs[0], type=HARDWARE, precise_ip=0, exclude_kernel=1)
        self.assertNotIn("IBS", said)

    def test_arm_counters_are_never_called_precise(self):
        for args in [], ["-e", "cycles:pp"], ["-e", "cycles:P"]:
            self.assert_attr(self.record_on("arm", ARM, *args)[1][0], precise_ip=0)
            self.assertEqual(self.json("evlist")["events"][0]["precise_ip"], 0)

    def test_spe_is_recorded_through_the_aux_area(self):
        operation = b"\xb0" + struct.pack("<Q", 0x401000 | 1 << 63) + b"\x48\x00\x42\x02\x71" + struct.pack("<Q", 1000)
        (self.dir / "spe").write_bytes(operation * 5)
        said, attrs = self.record_on("arm", ARM_SPE)
        self.assert_attr(attrs[0], type=SPE, config=1 | 1 << 16, freq=0, use_clockid=0, precise_ip=0)
        self.assertIn("SPE", said)
        self.assertEqual(self.precip("script", "-F", "ip").stdout.split(), ["401000"] * 5 * len(attrs))
        decoded = self.perf("script", "--itrace=i1i", "-F", "ip", version="perf7").stdout
        self.assertEqual(decoded.split(), ["401000"] * 5 * len(attrs))

    def test_spe_is_passed_over_where_it_is_denied_or_cannot_serve(self):
        for machine, args in ("arm-user", []), ("arm", ["-g"]), ("arm", ["-F", "999"]):
            self.assertEqual({attr["type"] for attr in self.record_on(machine, ARM_SPE, *args)[1]}, {HARDWARE})
