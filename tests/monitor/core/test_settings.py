import pytest

from monitor.core.errors import InputError
from monitor.core.settings import load_settings
from tests.conftest import ROOT


def test_defaults_stay_on_this_machine():
    settings = load_settings()
    assert (settings.host, settings.ice_servers) == ("127.0.0.1", [])


def test_flag_beats_environment_beats_file(tmp_path, monkeypatch):
    (tmp_path / "a.toml").write_text("\ufeffport = 1\r\nworkers = 1\r\nmax_streams = 1\r\n")
    monkeypatch.setenv("UNMASK_PORT", "2")
    monkeypatch.setenv("UNMASK_WORKERS", "2")
    settings = load_settings(tmp_path / "a.toml", port=3, workers=None)
    assert (settings.port, settings.workers, settings.max_streams) == (3, 2, 1)


def test_example_file_states_the_defaults():
    assert load_settings(ROOT / "config/unmask.toml") == load_settings()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("prot = 1", "prot: there is no such setting"),
        ("false_alert_rate = 5", "false_alert_rate: .*0.1"),
        ("port =", "TOML syntax error"),
        ("# é", "not UTF-8"),
    ],
)
def test_mistake_names_the_file_and_the_setting(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text, encoding="latin-1")
    with pytest.raises(InputError, match=rf"a\.toml.*{cause}"):
        load_settings(tmp_path / "a.toml")


def test_mistake_in_the_environment_names_the_variable(monkeypatch):
    monkeypatch.setenv("UNMASK_PORT", "eighty")
    with pytest.raises(InputError, match="UNMASK_PORT"):
        load_settings()
