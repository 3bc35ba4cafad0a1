import re

import pytest
from programs import command

from labelmend.bench.training import lc_cpc, proto_disk, recipe, speed
from labelmend.bench.training.results import Results
from labelmend.bench.training.runner import write_report
from labelmend.engine.settings import read_request
from labelmend.errors import InputError
from labelmend.methods.registry import METHODS

SUITES = {"lc-cpc": lc_cpc, "proto-disk": proto_disk, "recipe": recipe, "speed": speed}


def bench(*arguments):
    return command("bench", *arguments)


def examples(request, language):
    page = (request.config.rootpath / "docs/adding-a-method.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.mark.parametrize(
    ("name", "drawings"), [("lc-cpc", 5), ("proto-disk", 2), ("recipe", 0), ("speed", 0)]
)
def test_every_cell_of_the_smoke_scale_runs(name, drawings, tmp_path):
    text = bench(name, "--scale", "smoke", "--out", tmp_path)
    cells = SUITES[name].suite("smoke").cells().values()
    assert all(len(Results(tmp_path).of(cell)) == 1 for cell in cells)
    assert (tmp_path / f"{name}-smoke.md").read_text(encoding="utf-8") in text
    assert len(list(tmp_path.glob("*.png"))) == drawings


@pytest.mark.parametrize("name", SUITES)
@pytest.mark.parametrize("scale", ["small", "paper"])
def test_larger_scales_have_valid_settings_and_claim_nothing_unrun(name, scale, tmp_path):
    suite = SUITES[name].suite(scale)
    for cell in suite.cells().values():
        read_request(cell.settings)
    entries = sum(len(table.entries()) for table in suite.tables)
    assert write_report(suite, Results(tmp_path)).count("not measured") == entries


@pytest.mark.parametrize(
    ("name", "low", "encoder", "published"),
    [
        ("table1-cifar10/lc-cpc/symmetric-60", 0.1, "preact-resnet18", "92.04"),
        ("table1-cifar10/lc-cpc/pairs-40", 0.4, "preact-resnet18", "91.31"),
        ("table1-cifar100/lc-cpc/pairs-40", 0.02, "preact-resnet18", "60.63"),
        ("table2-cifar100/lc-cpc/instance-2", 0.1, "cifar-resnet34", "68.41 ± 0.25"),
    ],
)
def test_the_paper_scale_follows_the_paper(name, low, encoder, published):
    entry = next(t.entries()[name] for t in lc_cpc.suite("paper").tables if name in t.entries())
    settings, options = read_request(entry.cell.settings)
    assert (options.low_threshold, settings.encoder, settings.epochs) == (low, encoder, 300)
    assert entry.published == published


def test_prototype_disks_table_is_18_runs_chosen_on_validation(tmp_path):
    suite = proto_disk.suite("paper")
    assert len(suite.cells(["table1/*ce/*", "table1/*disk/*"])) * len(suite.seeds) == 18
    bench("proto-disk", "--scale=smoke", "--only=table1/noise-50, ce/*", "--out", tmp_path)
    (result,) = (
        r for c in proto_disk.suite("smoke").cells().values() for r in Results(tmp_path).of(c)
    )
    best = max(result.history, key=lambda epoch: epoch["val_macro_auc"])
    assert result.figures["best_val_accuracy"] == best["val_accuracy"]


def test_a_pattern_that_matches_nothing_is_refused():
    with pytest.raises(InputError, match="--list"):
        lc_cpc.suite("small").cells(["mend"])


def test_the_guides_method_learns_and_joins_the_tables(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(METHODS, "small-loss", METHODS["ce"])
    names = {}
    exec("\n".join(examples(request, "python")), names)
    assert METHODS["small-loss"] is names["SmallLoss"]
    assert "accuracy/small-loss/pairs-40" in bench("lc-cpc", "--list")

    (tmp_path / "mine.toml").write_text(examples(request, "toml")[0])
    rows = dict(re.findall(r"\| (\S+) +\| ([\d.]+)", bench("cells", "mine.toml", "--seed=1")))
    assert float(rows["small-loss"]) > 80
    assert rows["small-loss"] != rows["ce"]


def test_a_misspelt_field_in_a_file_of_cells_is_named(tmp_path):
    (tmp_path / "mine.toml").write_text('rows.a = {}\ncolumns.b = {dataset = "digits", rat = 1}')
    with pytest.raises(InputError, match="wrong at rat"):
        bench("cells", tmp_path / "mine.toml")
