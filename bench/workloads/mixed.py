"""A mix of ordinary Python work, run for as many CPU seconds as the first argument says."""
import ast
import difflib
import inspect
import json
import random
import re
import sys
import time
import zlib


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def one_round(source: str, chance: random.Random) -> None:
    rows = [{"id": i, "name": f"row{chance.random()}", "tags": list(range(i % 9))} for i in range(3000)]
    text = json.dumps(rows)
    sorted(json.loads(text), key=lambda row: str(row["name"]))
    counts: dict[str, int] = {}
    for word in re.findall(r"[A-Za-z_]\w+", source):
        counts[word] = counts.get(word, 0) + 1
    sum(1 for _ in ast.walk(ast.parse(source)))
    difflib.SequenceMatcher(None, source[:3000], source[1500:4500]).ratio()
    zlib.compress(text[:50000].encode())
    fibonacci(23)


def main() -> None:
    source, chance = inspect.getsource(difflib), random.Random(1)
    while time.process_time() < float(sys.argv[1]):
        one_round(source, chance)


main()
