"""What C headers declare, by way of Clang's syntax tree."""

import hashlib
import json
import re
import subprocess
import tempfile
from pathlib import Path

CLANG = "clang-14"
PUBLIC = ["weft/weft.h", "weft/dlpack.h", "weft/layout.h", "weft/xe.h"]
MAY_GROW = {"WEFT_XE_LIMIT_COUNT"}


def compile_c(root, source, *flags):
    command = [CLANG, "-std=c11", f"-I{root}/include", f"-I{root}/src", *flags, "-x", "c", "-"]
    return subprocess.run(
        command, input=source, text=True, stdout=subprocess.PIPE, check=True
    ).stdout


def includes(headers):
    return "".join(f"#include <{header}>\n" for header in headers)


def declarations(root, headers):
    tree = compile_c(root, includes(headers), "-fsyntax-only", "-Xclang", "-ast-dump=json")
    return json.loads(tree)["inner"]


def children(node, kind):
    return [child for child in node.get("inner", ()) if child["kind"] == kind]


def type_of(node):
    return node["type"]["qualType"]


def describe_struct(node):
    """Yields a format for printf, and its arguments."""
    struct, fields = f"struct {node['name']}", children(node, "FieldDecl")
    sizes = " + ".join(f"sizeof(({struct} *)0)->{field['name']}" for field in fields)
    if fields[0]["name"] == "size":
        # It may grow. But older callers leave padding unset, so no field could ever go there.
        yield f"{struct} has %zu bytes of padding", f"sizeof({struct}) - ({sizes})"
    else:
        yield f"{struct} has %zu bytes", f"sizeof({struct})"
    for field in fields:
        if field["name"] != "reserved":
            offset = f"offsetof({struct}, {field['name']})"
            yield f"{struct}: {field['name']} at %zu is {type_of(field)}", offset


def describe(node):
    name, kind = node.get("name", ""), node["kind"]
    if kind == "EnumDecl":
        for constant in (child["name"] for child in children(node, "EnumConstantDecl")):
            if constant.startswith("WEFT_") and constant not in MAY_GROW:
                yield f"constant {constant} = %d", constant
    elif not name.startswith("weft_"):
        return
    elif kind == "RecordDecl" and node.get("completeDefinition"):
        yield from describe_struct(node)
    elif kind == "TypedefDecl":
        yield f"typedef {name} is {type_of(node)}", "0"
    elif kind == "FunctionDecl":
        yield f"{'inline' if node.get('inline') else 'function'} {name} is {type_of(node)}", "0"


def public_facts(root):
    """The compiler works out the numbers, in a program that prints the facts."""
    lines = [line for node in declarations(root, PUBLIC) for line in describe(node)]
    body = "".join(f'printf("{text}\\n", {value});\n' for text, value in lines)
    source = f"{includes([*PUBLIC, 'stdio.h'])}int main(void) {{\n{body}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "facts")
        compile_c(root, source, "-Wno-format-extra-args", "-o", program)
        return subprocess.check_output(program, text=True).splitlines()


def outline(node):
    """A type's members, their types and their values, with nothing of where they are written."""
    own = [
        node.get("name", ""),
        type_of(node) if "type" in node else "",
        str(node.get("value", "")),
    ]
    text = re.sub(r"\((unnamed|anonymous)[^)]*\)", "", " ".join(own))
    inner = (child for child in node.get("inner", ()) if not child["kind"].endswith("Comment"))
    return " ".join([text, *(outline(child) for child in inner if "kind" in child)])


def backend_table(root):
    """BACKEND_INTERFACE, and a digest of every type that passes through the table."""
    nodes, outlines = declarations(root, ["core/backend.h"]), {}
    for node in nodes:
        is_type = node["kind"] in ("RecordDecl", "EnumDecl", "TypedefDecl")
        if is_type and "name" in node and not node["name"].endswith("_t"):
            outlines[node["name"]] = outlines.get(node["name"], "") + outline(node)
    reached, pending = set(), {"backend"}
    while pending:
        reached |= pending
        words = set(re.findall(r"\w+", " ".join(outlines[name] for name in pending)))
        pending = (words & outlines.keys()) - reached
    text = " ".join(" ".join(outlines[name] for name in sorted(reached)).split())
    source = Path(root, "src/core/backend.h").read_text()
    number = re.search(r"BACKEND_INTERFACE = (\d+)", source)[1]
    return int(number), hashlib.sha256(text.encode()).hexdigest()[:16]
