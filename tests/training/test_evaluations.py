import re

import numpy as np
import pytest

from tests.conftest import ROOT
from training import cli
from training.data.datasets import read_table
from training.data.look_alikes import look_alikes
from training.loop import Machine
from training.morph.samples import TripletSamples
from training.recipe import read_recipe
from training.synthesis.pool import FacePool
from training.tracing import insides, samples
from training.tracing.ranking import Reader
from training.tracing.trials import Trial


def rows_of(report):
    return [re.findall("<td>(.*?)</td>", row) for row in re.findall("<tr><td>.*", report.read_text())]


def test_trace_report_has_each_evaluation_beside_its_controls(workspace, media, tmp_path, monkeypatch):
    monkeypatch.setattr(insides, "_ATTACK_STEPS", 2)
    (tmp_path / "people").symlink_to(media / "watchlist")
    (tmp_path / "calls.csv").write_text(
        f"id,truth,clip,reference,claimed,driver\na,swap,{media}/swap.mkv,{media}/astronaut.png,astronaut,admiral\n"
    )
    cli.trace(workspace.folder, tmp_path / "report.html", calls=tmp_path / "calls.csv")
    page, rows = (tmp_path / "report.html").read_text(), rows_of(tmp_path / "report.html")
    assert page.count("data:image/png") == 6 and "6×6 thumbnail" in page and "plain face matcher" in page
    assert [[*row[:2], row[2][:6]] for row in rows if row[0] == "calls: swap"] == [["calls: swap", "1", "100.0%"]]
    assert next(row for row in rows if row[0] == "own: unswapped")[3].startswith("100.0%")


@pytest.mark.parametrize("backbone", ["small", "dlib"])
def test_ablation_runs_the_variants_that_are_asked_for(workspace, tmp_path, monkeypatch, backbone):
    monkeypatch.setattr(samples, "_EMBEDDED_GROUPS", 4)
    recipe, shipped = tmp_path / "tracer.toml", (ROOT / "config/recipes/paper/disentangler.toml").read_text()
    recipe.write_text(shipped.replace('"base"', f'"{backbone}"').replace("groups = 64", "groups = 2"))
    cli.ablate(recipe, workspace.folder, tmp_path / "report.html", 1, "disentangler", "cpu", 0)
    alone, *rows = rows_of(tmp_path / "report.html")
    assert [row[0].split()[1] for row in rows] == ["projection", "cross_attention", "none"]
    assert backbone == "dlib" or rows[-1][1:] == alone[1:]


def test_morph_report_has_the_baselines_and_separates_better_than_chance(workspace, test_data, tmp_path):
    rows = [row for row in read_table(test_data / "calls/calls.csv") if row["set"] == "lfw"][:9]
    lines = (
        f"{row['id']},{row['truth']},{test_data}/calls/{row['clip']},{test_data}/calls/{row['reference']}\n"
        for row in rows
    )
    (tmp_path / "calls.csv").write_text("id,truth,clip,reference\n" + "".join(lines))
    cli.morph(workspace.folder, tmp_path / "report.html", calls=[tmp_path / "calls.csv"])
    found = {row[0]: row[1:] for row in rows_of(tmp_path / "report.html")}
    assert sum("SVM" in name for name in found) == 4 and "calls" in found
    assert float(found["Unmask"][1].split(" / ")[0]) < 20


def test_ranking_leaves_out_the_worn_face_only_with_a_reference_and_counts_a_tie_against_the_driver():
    gallery = {name: np.array(each, float) for name, each in {"driver": (1, 0), "worn": (0, 1), "twin": (1, 0)}.items()}
    trials = [Trial(np.array([1.0, 2]), "driver", None, "worn")]
    assert [Reader("", lambda each: each, uses_reference=uses).ranks(gallery, trials)[0] for uses in (True, False)] == [
        2,
        3,
    ]


def test_triplet_takes_the_nearest_landmarks_of_someone_else(workspace):
    pool = FacePool(workspace, look_alikes(workspace, Machine("cpu", 0)), "train")
    triplets, labels = TripletSamples(pool, read_recipe(ROOT / "config/recipes/morph-1.toml")), pool.labels
    for row in pool.real:
        distances = {
            other: np.abs(labels.landmarks[other] - labels.landmarks[row]).max()
            for other in pool.real
            if labels.person[other] != labels.person[row]
        }
        assert distances[triplets.nearest(row)] == min(distances.values())


def test_documents_report_compares_plain_and_printed_references(workspace, tmp_path):
    cli.documents(workspace.folder, tmp_path / "report.html")
    passed = {row[0]: float(row[2].split("%")[0]) for row in rows_of(tmp_path / "report.html") if "," in row[0]}
    assert len(passed) == 4 and passed["genuine, on a document"] >= 50 > passed["morph, on a document"]


def test_cover_report_finds_drawn_masks(workspace, tmp_path):
    cli.cover(workspace.folder, tmp_path / "report.html")
    rows = {row[0]: row[2:] for row in rows_of(tmp_path / "report.html")}
    assert rows["without"][2].startswith("0.0%") and rows["under a drawn mask"][0].startswith("0.0%")
    assert float(rows["under a drawn mask"][2].split("%")[0]) > 50


def test_over_time_report_times_a_switch_and_each_loop(media, tmp_path):
    rows = f"1,{media}/admiral.mkv,,genuine,A,\n2,{media}/swap.mkv,,swap,A,Deepfakes\n"
    (tmp_path / "calls.csv").write_text("id,clip,reference,truth,driver,method\n" + rows)
    cli.over_time(tmp_path / "calls.csv", tmp_path / "report.html")
    found = {row[0]: row[1:] for row in rows_of(tmp_path / "report.html")}
    assert found["1"][0] == "1" and found["frozen on its first frame"][:2] == ["1", "1"]
