from training import cli
from training.data.datasets import read_table


def test_report_has_each_method_beside_its_baseline_and_keeps_names_as_text(workspace, test_data, tmp_path):
    calls = tmp_path / "calls.csv"
    rows = [row for row in read_table(test_data / "calls/calls.csv") if row["set"] == "live"][:4]
    lines = (f"{row['id']},{test_data / 'calls' / row['clip']},,{row['truth']},<b>$x^\n" for row in rows)
    calls.write_text("id,clip,reference,truth,method\n" + "".join(lines))
    cli.evaluate(workspace.folder, tmp_path / "report.html", calls=calls)
    page = (tmp_path / "report.html").read_text()
    assert "own: blender" in page and "calls: &lt;b&gt;$x^" in page and "<b>" not in page
    assert page.count("data:image/png") == 3
