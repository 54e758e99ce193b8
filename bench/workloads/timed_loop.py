"""Prints the seconds that a fixed amount of work takes, beside the given number of sleeping threads."""
import sys
import threading
import time

for _ in range(int(sys.argv[1])):
    threading.Thread(target=time.sleep, args=(3600,), daemon=True).start()
start = time.perf_counter()
sum(i * i % 7 for i in range(20_000_000))
print(time.perf_counter() - start)
