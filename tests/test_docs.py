"""The manual's links lead somewhere, its examples run, and its reference leaves nothing out."""

import inspect
import json
import re
import shlex
import shutil
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from PIL import Image
from programs import command
from typer.main import get_command

import labelmend
from labelmend.cli import app
from labelmend.data.columns import Columns
from labelmend.engine.presets import PRESETS
from labelmend.engine.settings import Settings
from labelmend.methods.registry import METHODS
from labelmend.models import encoders

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/**/*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
PROGRAM = get_command(app)
ONLY_PARSED = re.compile(r"^(bench|review) |--preset|--device.cuda|cifar")
"""Commands that take long, never end, or need hardware or data that a test cannot make."""
RUN_ELSEWHERE = {"adding-a-method.md"}
"""Its Python is run by bench/test_training_suites.py."""

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield token
        yield from token.children or []


def anchors(page):
    """As GitHub makes them."""
    found = list(tokens(page))
    titles = [found[at + 1].content for at, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def command_lines(block):
    """Each labelmend command in a shell block: what launches it, and its arguments."""
    for line in re.split(r"\n|&&", block.content.replace("\\\n", " ")):
        if found := re.match(r"\s*(.*-m |time |(?:\w+=\S+ )*(?:\S+/bin/)?)labelmend (.*)", line):
            words = shlex.split(found[2], comments=True)
            yield found[1], list(takewhile(lambda word: word not in ("|", ">", "&"), words))


def find_command(words):
    command = PROGRAM
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    return command, words


def flags_of(command):
    spellings = (word for each in command.params for word in (*each.opts, *each.secondary_opts))
    return {word for word in spellings if word.startswith("--")}


def flags_in(text):
    return set(re.findall(r"--[a-z][a-z-]*", text))


@every_page
def test_links_lead_somewhere(page):
    for token in tokens(page):
        link = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "")
        if not link.scheme and (link.path or link.fragment):
            target = page.parent / unquote(link.path) if link.path else page
            assert target.exists(), link.geturl()
            assert not link.fragment or link.fragment in anchors(target), link.geturl()


@every_page
def test_commands_parse(page):
    for token in tokens(page):
        if token.type == "fence" and token.info in ("bash", "sh"):
            for _, words in command_lines(token):
                command, rest = find_command(words)
                if not {"--help", "--version"} & set(rest):
                    assert not hasattr(command, "commands"), words
                    command.make_context(words[0], rest)
        elif token.type == "code_inline" and token.content.startswith("labelmend "):
            command, rest = find_command(token.content.split()[1:])
            assert flags_in(token.content) <= flags_of(command) | {"--help"}, token.content
            assert not (hasattr(command, "commands") and rest and rest[0][0].islower()), rest


@pytest.fixture(scope="module")
def offline():
    """Every timm model is a tiny one with random weights."""
    build = encoders._timm_encoder

    def tiny(name, pretrained, size, fast):
        return build("test_resnet", False, size or 32, fast)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(encoders, "_timm_encoder", tiny)
        yield


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, offline):
    """The files that the examples name. A new example's inputs go here."""
    root, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    classes = ["cat", "dog", "puppy"]
    ids = ["cat/blurred.jpg", *(f"{classes[row % 3]}/{row // 3}.jpg" for row in range(1, 54))]
    true = np.arange(len(ids)) % 3
    for name, label in zip(ids, true, strict=True):
        pixels = random.integers(0, 50, (12, 12, 3)) + 200 * np.eye(3)[label]
        (root / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(root / "photos" / name)
    shutil.copytree(root / "photos/dog", root / "new_photos")
    shutil.copy(root / "photos/dog/0.jpg", root / "photo.jpg")
    table = pd.DataFrame({"image": ids, "label": np.take(classes, true), "images_from": "photos"})
    table["trusted"] = table.index < 9
    for name in ("labels.csv", "HAM10000_metadata.csv"):
        table.to_csv(root / name, index=False)
    np.save(root / "features.npy", np.eye(3, 8)[true] + random.normal(0, 0.1, (len(ids), 8)))
    (root / "answers.json").write_text(json.dumps([{"labelmend_id": ids[0], "label": "dog"}]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LABELMEND_CACHE", str(tmp_path_factory.mktemp("cache")))
        labelmend.audit(root / "photos", out=root / "run")
    return root


@every_page
def test_examples_run(page, workspace, tmp_path, monkeypatch):
    """A page's blocks run in order, in a folder and a namespace of their own."""
    monkeypatch.chdir(shutil.copytree(workspace, tmp_path / "here"))
    names = {}
    for block in (token for token in tokens(page) if token.type == "fence"):
        if block.info == "python" and page.name not in RUN_ELSEWHERE:
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
        elif block.info in ("bash", "sh"):
            for launcher, words in command_lines(block):
                if "torchrun" not in launcher and not ONLY_PARSED.search(" ".join(words)):
                    run_command(words)


def run_command(words):
    new = words[0] in ("audit", "train", "demo")
    shutil.rmtree("new-run", ignore_errors=True)
    stand_ins = {"DATA": "labels.csv", "IMAGES": "photos", "RUN": "new-run" if new else "run"}
    command(*(stand_ins.get(word, word) for word in words))


def test_the_reference_has_every_command_with_exactly_its_options():
    reading = "--images --layout " + " ".join(f"--{role}-column" for role in vars(Columns()))
    documented = {}
    for block in re.findall(r"```text\n(.*?)```", REFERENCE, re.DOTALL):
        for usage in re.findall(r"^labelmend .*(?:\n +.*)*", block, re.MULTILINE):
            group, names = re.match(r"labelmend (bench )?(\S+)", usage).groups("")
            for name in names.split("|"):
                documented[group + name] = flags_in(usage.replace("READING", reading))
    suites = {f"bench {name}": each for name, each in PROGRAM.commands["bench"].commands.items()}
    commands = {name: each for name, each in PROGRAM.commands.items() if name != "bench"} | suites
    everywhere = {"--seed", "--device"}
    assert all(everywhere <= flags_of(command) for command in commands.values())
    assert documented == {name: flags_of(each) - everywhere for name, each in commands.items()}


def test_the_reference_has_every_public_name_with_its_parameters():
    for name in labelmend.__all__:
        assert f"`{name}" in REFERENCE
        if inspect.isfunction(function := getattr(labelmend, name)):
            documented = re.search(rf"^\| `{name}\((.*?)\)`", REFERENCE, re.MULTILINE)[1]
            actual = inspect.signature(function).parameters
            assert [word.split("=")[0].strip("*") for word in documented.split(", ")] == [*actual]
    for name in [*vars(labelmend.Run), *Settings.model_fields, *METHODS, *PRESETS]:
        assert name.startswith("_") or re.search(rf"`{name}[`(]", REFERENCE), name
