"""Run by gdb, which knows the layouts: judges the file "answers" by the file "objects", and prints JSON."""
import bisect
import collections
import functools
import json
import re

import gdb

RECORDS = gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION
WIDEST_BIT_FIELD_ACCESS = 8


def plain(name):
    """gdb, gcc and clang spell the same type differently."""
    name = re.sub(r"\b(struct|class|union|enum|const|volatile|int)\b", "", name)
    return "".join(sorted(re.findall(r"\w+|\*", name)))


def readings(declared, offset):
    """Each (type, path) that truly describes the byte at `offset` of an object."""
    kind = declared.strip_typedefs()
    names = {plain(str(declared)), plain(str(kind))}
    if kind.code == gdb.TYPE_CODE_ARRAY:
        element = kind.target()
        return readings(element, offset % element.sizeof)
    if str(kind).startswith("__gnu_cxx::__aligned_"):
        return readings(kind.template_argument(0), offset)
    paths, found = set(), set()
    if kind.code == gdb.TYPE_CODE_PTR:
        names.add(plain(str(kind.target().strip_typedefs())) + "*")
    for field in kind.fields() if kind.code in RECORDS else ():
        start, member = getattr(field, "bitpos", None), field.type.strip_typedefs()
        if start is None:
            continue
        if field.bitsize:
            covers = start // 8 - WIDEST_BIT_FIELD_ACCESS < offset <= (start + field.bitsize - 1) // 8
        else:
            is_tail = member.code == gdb.TYPE_CODE_ARRAY and member.sizeof <= member.target().sizeof
            covers = 0 <= offset - start // 8 and (is_tail or offset - start // 8 < member.sizeof)
        if covers:
            inner = readings(field.type, max(offset - start // 8, 0))
            own = (field.name,) if field.name and not field.is_base_class else ()
            paths |= {own + path for name, path in inner if name is None}
            found |= {reading for reading in inner if reading[0] is not None}
    paths |= {path[:length] for path in paths for length in range(1, len(path))} if paths else {()}
    return found | {(name, path) for name in [None, *map(plain, names)] for path in paths}


def is_right(name, path, truths):
    *outer, last = re.split(r"(?<!_vptr)\.", path.replace("[]", ""))
    return any((plain(name), tuple(outer + [rival]) if path else ()) in truths for rival in last.split("|"))


@functools.lru_cache(None)
def find_type(name):
    if name.endswith("*"):
        return find_type(name[:-1].strip()).pointer()
    return gdb.lookup_type(name)


@functools.lru_cache(None)
def readings_of(name, size, offset):
    kind = find_type(name)
    return readings(kind, offset % kind.sizeof if size % kind.sizeof == 0 else offset)


def main():
    objects = sorted((int(start), int(size) or find_type(name.strip()).sizeof, name.strip())
                     for start, size, name in (line.split(" ", 2) for line in open("objects")))
    largest = max(size for _, size, _ in objects)
    counts, wrong = collections.Counter(right=0, wrong=0, unknown=0), collections.Counter()
    for line in open("answers"):
        count, code, address, outcome, name, path = line.rstrip("\n").split("\t")
        address, truths = int(address), set()
        near = objects[bisect.bisect(objects, (address - largest,)):bisect.bisect(objects, (address + 1,))]
        for start, size, true_name in near:
            if address < start + size:
                truths |= readings_of(true_name, size, address - start)
        if truths:
            verdict = "unknown" if outcome != "typed" else "right" if is_right(name, path, truths) else "wrong"
            counts[verdict] += int(count)
            if verdict != "right":
                wrong[f"{verdict} at {code}: {outcome} {name} {path}"] += int(count)
    print(json.dumps({**counts, "faults": wrong.most_common(20)}))


main()
