"""Checks shell commands that are not run: what they name of this project must exist."""

import functools
import re
import shlex
import subprocess

from pages import FOLDERS, ROOT

PROJECT_PATH = re.compile(rf"({'|'.join(FOLDERS)}|cmake|\.ci)/[\w./-]*")
OPTION = re.compile(r"--([a-z][\w-]*)")


@functools.cache
def sources_in(folder):
    paths = (path for path in folder.iterdir() if path.suffix in (".c", ".cu", ".h", ".py", ".sh"))
    return "".join(path.read_text() for path in paths)


@functools.cache
def built_programs():
    """Each with the folder of its sources."""
    programs = {"weft": ROOT / "src/cli"}
    for path in (path for name in FOLDERS for path in (ROOT / name).rglob("CMakeLists.txt")):
        programs |= dict.fromkeys(
            re.findall(r"add_executable\((\w+)", path.read_text()), path.parent
        )
    for path in (ROOT / "bench").rglob("*.c"):  # some are named in a loop, after their source
        if "int main(" in path.read_text():
            programs.setdefault(f"weft_{path.stem}", path.parent)
    return programs


def takes_option(folder, name):
    return bool(re.search(rf'--{name}(?![\w-])|"{name}"', sources_in(folder)))


def simple_commands(script):
    """Lists of words, with the script's own variables replaced."""
    script = script.replace("\\\n", " ")
    for name, value in re.findall(r'^(\w+)="(.*)"$', script, re.MULTILINE):
        script = script.replace(f"${name}", value)
    for line in re.split(r"\n|&&|\|", script):
        if words := shlex.split(line, comments=True):
            yield words


def faults_of_command(words):
    folder = None  # of the project's program that the options so far belong to
    for word in words:
        if word == "--":
            return
        if word == "weft" or word.startswith("build/bin/"):
            folder = built_programs().get(word.removeprefix("build/bin/"))
            if not folder:
                yield f"nothing builds {word}"
        elif PROJECT_PATH.fullmatch(word) and not (ROOT / word).exists():
            yield f"there is no {word}"
        elif PROJECT_PATH.fullmatch(word) and word.endswith((".py", ".sh")):
            folder = (ROOT / word).parent
        elif folder and (option := OPTION.match(word)) and not takes_option(folder, option[1]):
            yield f"no program in {folder.relative_to(ROOT)} takes {option[0]}"

    names = [word for word in words[1:] if word[0].isalpha() and "=" not in word]
    if words[0] == "make":
        targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
        yield from (f"make has no target {name}" for name in names if name not in targets)
    if words[0] == ".ci/run":
        stages = [path.stem.partition("-")[2] for path in (ROOT / ".ci/stages").iterdir()]
        yield from (f"CI has no stage {name}" for name in names if name not in stages)


def faults(script):
    syntax = subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True)
    if syntax.returncode:
        return [syntax.stderr]
    return [fault for words in simple_commands(script) for fault in faults_of_command(words)]
