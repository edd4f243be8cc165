"""Runs the samples as the Markdown has them. WEFT_BUILD names the build folder, if not `build`."""

import functools
import os
import subprocess
import sys
from pathlib import Path

import commands
import marks
import pytest
from pages import BLOCKS, PAGES, ROOT

BUILD = (ROOT / os.getenv("WEFT_BUILD", "build")).resolve()
CONTEXTS = Path(__file__).resolve().parent / "contexts"


def blocks_of(way, blocks=BLOCKS):
    return [block for block in blocks if marks.way_of(block) == way]


def case(block):
    """`pytest -m cuda` selects those that need that device."""
    devices = [getattr(pytest.mark, block.marks["needs"])] if "needs" in block.marks else []
    return pytest.param(block, marks=devices, id=str(block))


def each_block(way):
    return pytest.mark.parametrize("block", [case(block) for block in blocks_of(way)])


def run(*command, **keywords):
    """Whatever complains has failed too: the loader and `weft run` only warn."""
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **keywords)
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return done.stdout


@functools.cache
def why_absent(device, language):
    """The package has libraries of its own, and may lack a back end that the build has."""
    weft = [sys.executable, "-m", "weft"] if language == "python" else [BUILD / "bin/weft"]
    done = subprocess.run([*weft, "info", "--device", device], capture_output=True, text=True)
    return done.returncode and done.stderr.strip()


def need_device(block):
    """Skips the rest if the device is absent, unless WEFT_TEST_DEVICE insists on it."""
    if "needs" in block.marks and (reason := why_absent(block.marks["needs"], block.language)):
        if block.marks["needs"] == os.getenv("WEFT_TEST_DEVICE"):
            pytest.fail(reason)
        pytest.skip(reason)


@each_block("c")
def test_c(block, tmp_path):
    (tmp_path / "sample.h").write_text(f'#line {block.line + 1} "{block.page}"\n{block.code}')
    source = CONTEXTS / f"{block.marks.get('context', 'empty')}.c"
    flags = ["-Wall", "-Werror", f"-I{ROOT}/include", f"-I{tmp_path}"]
    libraries = [BUILD / "lib/libweft.so", f"-Wl,-rpath,{BUILD}/lib", "-lm"]
    libraries += ["-l:libOpenCL.so.1"] if block.marks.get("needs") == "xe" else []
    run("c++", "-std=c++17", *flags, "-fsyntax-only", "-x", "c++", source)
    run("cc", "-std=c11", "-Wpedantic", *flags, source, *libraries, "-o", tmp_path / "sample")
    need_device(block)
    run(tmp_path / "sample")


@each_block("python")
def test_python(block):
    code = compile("\n" * block.line + block.code, str(block.page), "exec")
    need_device(block)
    from contexts import python

    def sample(**names):
        exec(code, names)
        return names

    getattr(python, block.marks.get("context", "empty"))(sample)


@each_block("cmake")
def test_cmake(block, tmp_path):
    """It is configured with this checkout for a download, and not built: `make test-install` is."""
    (tmp_path / "sample.cmake").write_text(block.code)
    options = [f"-DSAMPLE={tmp_path}/sample.cmake", f"-DFETCHCONTENT_SOURCE_DIR_WEFT={ROOT}"]
    run("cmake", "-S", CONTEXTS, "-B", tmp_path, *options, "-DWEFT_CUDA=OFF", "-DWEFT_XE=OFF")


@pytest.fixture
def shell(tmp_path):
    """Runs blocks one after the other, in a folder that looks like a built checkout."""
    for name in ("bench", "examples", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").symlink_to(BUILD)
    path = f"{BUILD}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"
    environment = os.environ | {"HOME": str(tmp_path), "PATH": path, "CONTEXTS": str(CONTEXTS)}

    def run_blocks(blocks):
        contexts = dict.fromkeys(b.marks["context"] for b in blocks if "context" in b.marks)
        script = "".join(f'source "$CONTEXTS/{name}.sh"\n' for name in contexts)
        # Alone, -e would overlook a failure on the left of &&.
        script += "".join(block.code.replace(" && ", "; ") for block in blocks)
        return run("bash", "-euo", "pipefail", "-c", script, cwd=tmp_path, env=environment)

    return run_blocks


@pytest.fixture
def manifest_kept():
    """A sample that installs must not overwrite the record of a real installation."""
    manifest = BUILD / "install_manifest.txt"
    before = manifest.read_bytes() if manifest.exists() else None
    yield
    if before is None:
        manifest.unlink(missing_ok=True)
    else:
        manifest.write_bytes(before)


@pytest.mark.usefixtures("manifest_kept")
@pytest.mark.parametrize("page", [page for page in PAGES if page.blocks], ids=str)
def test_shell(page, shell, tmp_path):
    blocks = blocks_of("sh", page.blocks)
    words = {w for block in blocks for words in commands.simple_commands(block.code) for w in words}
    for block in blocks_of("file", page.blocks):
        name = block.marks["file"]
        assert {"CMakeLists.txt": "--build"}.get(name, name) in words, f"no command uses {block}"
        (tmp_path / name).write_text(block.code)
    output = shell(blocks)
    for block in page.blocks:
        assert "printed" not in block.marks or block.code in output, block
