"""Lists the C struct behind each of its long-lived objects in the file "objects", then works on them until killed."""
import ctypes
import difflib
import gc
import json
import re
import textwrap
import types
from typing import Any

STRUCTS: dict[type, str] = {
    dict: "PyDictObject", list: "PyListObject", tuple: "PyTupleObject", set: "PySetObject", int: "PyLongObject",
    float: "PyFloatObject", bytes: "PyBytesObject", str: "PyUnicodeObject", type: "PyHeapTypeObject",
    types.FunctionType: "PyFunctionObject", types.CodeType: "PyCodeObject", types.ModuleType: "PyModuleObject",
    types.BuiltinFunctionType: "PyCFunctionObject", types.MethodDescriptorType: "PyMethodDescrObject",
}
HEADER_SIZES: dict[type, int] = {str: 48, type: 408}


def list_objects() -> list[Any]:
    tracked = gc.get_objects()
    alive = {id(each): each for each in tracked + gc.get_referents(*tracked) if type(each) in STRUCTS}
    with open("objects", "w") as out:
        print(ctypes.addressof(ctypes.c_char.in_dll(ctypes.pythonapi, "_PyRuntime")), 0, "_PyRuntimeState", file=out)
        for address, each in alive.items():
            print(address, HEADER_SIZES.get(type(each), type(each).__basicsize__), STRUCTS[type(each)], file=out)
    return list(alive.values())


records: list[dict[str, Any]] = [{"id": i * 1000, "name": f"item {i}", "parts": [i / 3, (i, "x")]} for i in range(4)]
kept = list_objects()
while True:
    text = json.dumps(sorted(records, key=lambda record: str(record["name"])))
    textwrap.shorten(re.sub(r"\d+", "n", text[:60]), 30)
    difflib.SequenceMatcher(None, records[0]["name"], records[1]["name"]).ratio()
