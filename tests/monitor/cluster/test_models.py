import pytest

from monitor.cluster.models import agreed_models
from monitor.core.errors import InputError
from monitor.core.settings import load_settings


def test_node_that_cannot_get_the_clusters_models_does_not_start_with_others(
    in_postgres, trunks, tmp_path, monkeypatch
):
    def size(models, folder):
        return agreed_models(load_settings(models=models, trunks=folder))[1].size

    assert size("auto", trunks) == "base"
    with monkeypatch.context() as patch, pytest.raises(InputError, match="no such file"):
        patch.setenv("XDG_CACHE_HOME", str(tmp_path))
        size("auto", tmp_path)
    assert [size("small", trunks), size("auto", trunks)] == ["small", "small"]
