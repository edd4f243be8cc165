"""The records hold, and the check fails on each kind of breaking change but passes additions."""

import os
import re
import shutil
from types import SimpleNamespace

import check
import pytest
import signatures

ROOT = check.HERE.parents[1]
WEFT, BACKEND = "include/weft/weft.h", "src/core/backend.h"
RENUMBER = (BACKEND, r"BACKEND_INTERFACE = ", "BACKEND_INTERFACE = 9")
NEW_OPTION = (WEFT, r"\} weft_options;", "int64_t more; } weft_options;")


def test_the_native_record_holds():
    current = check.native_facts(ROOT, ROOT / os.getenv("WEFT_BUILD", "build"))
    assert not check.broken(check.read_record("native"), current)


def test_the_python_record_holds():
    assert not check.broken(check.read_record("python"), check.python_facts())


@pytest.fixture(scope="module")
def recorded():
    return check.header_facts(ROOT)


def broken_by(edits, recorded, folder):
    for part in ("include", "src/core"):
        shutil.copytree(ROOT / part, folder / part)
    for path, pattern, replacement in edits:
        text, count = re.subn(pattern, replacement, (folder / path).read_text(), count=1)
        assert count
        (folder / path).write_text(text)
    return "\n".join(check.broken(recorded, check.header_facts(folder)))


@pytest.mark.parametrize(
    ("edit", "fact"),
    [
        ((WEFT, "WEFT_OP_TANH = 14", "WEFT_OP_TANH = 16"), "constant WEFT_OP_TANH = 14"),
        ((WEFT, "size_t capacity", "int capacity"), "function weft_explain is"),
        ((WEFT, "weft_geglu", "weft_gelu_gate"), "inline weft_geglu is"),
        ((WEFT, "int32_t op_count;", "int32_t op_count, one, two;"), "reproducible at 20"),
        ((WEFT, r"\} weft_tensor;", "void *more; } weft_tensor;"), "weft_tensor has 160 bytes"),
        ((WEFT, r"\} weft_run;", "int32_t more; } weft_run;"), "weft_run has 0 bytes of padding"),
        ((BACKEND, "double seconds;", "float seconds;"), "the private table"),
        (NEW_OPTION, "the private table"),
    ],
)
def test_a_breaking_change_to_a_header_fails(recorded, tmp_path, edit, fact):
    assert fact in broken_by([edit], recorded, tmp_path)


@pytest.mark.parametrize(
    "edits",
    [
        [(WEFT, "WEFT_API void weft_plan_free", r"void weft_more(void); /* new */ \g<0>")],
        [NEW_OPTION, (WEFT, "WEFT_E5M2 = 11", "WEFT_E5M2 = 11, WEFT_MORE = 12"), RENUMBER],
    ],
)
def test_an_addition_to_a_header_passes(recorded, tmp_path, edits):
    assert not broken_by(edits, recorded, tmp_path)


@pytest.mark.parametrize(
    ("later", "passes"),
    [
        (lambda a, b=1, d=3, *, c=2, e=4: 0, True),
        (lambda a, b=1, c=2: 0, True),
        (lambda a, b=1: 0, False),
        (lambda a, b=0, *, c=2: 0, False),
        (lambda x, b=1, *, c=2: 0, False),
        (lambda a, *, b=1, c=2: 0, False),
        (lambda a, b=1, *, c=2, d: 0, False),
    ],
)
def test_python_signatures_may_only_gain_optional_arguments(later, passes):
    def facts(function):
        module = SimpleNamespace(__name__="weft", __all__=["f"], f=function)
        return list(signatures.module_facts(module))

    assert (not check.broken(facts(lambda a, b=1, *, c=2: 0), facts(later))) == passes
