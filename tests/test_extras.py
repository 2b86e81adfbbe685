"""What happens where an extra is not installed. `.ci/check-wheel` runs the product from such an install."""

import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT

GPU = ["timm", "torch", "torchvision"]
TRAIN = ["diffusers", "facenet_pytorch", "matplotlib", "onnxscript", "scipy", "skimage", "sklearn"]
CLUSTER_AND_DEV = ["hypothesis", "playwright", "psutil", "psycopg", "ray", "trustme"]
ENGINE = "from monitor.inference.engine import Engine\nEngine(identity_model='builtin', models='small')\n"


def run_without(packages, code, *arguments, **environment):
    script = f"import sys\nsys.modules.update(dict.fromkeys({packages}))\n{code}"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


def test_host_with_an_nvidia_driver_is_told_once_how_to_use_it(tmp_path):
    (tmp_path / "nvidia-smi").touch(0o700)
    result = run_without(GPU + TRAIN, 2 * ENGINE, PATH=str(tmp_path))
    assert (result.returncode, result.stderr.count("pip install '.[gpu]'")) == (0, 1)


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("monitor.cli", ["replay", "monitor/demo/admiral.jpg"], "gpu"),
        ("training.cli", ["render", "--work", "nowhere"], "train"),
    ],
)
def test_command_names_the_extra_that_it_needs_in_one_line(module, arguments, extra):
    result = run_without(GPU + TRAIN, f"from {module} import main\nmain()", *arguments, UNMASK_DEVICE="cuda")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"pip install '.[{extra}]'" in result.stderr


def test_gpu_tests_need_only_pytest_and_the_gpu_extra():
    flags = "-m", "gpu", "--collect-only", "--disable-plugin-autoload", "-p", "asyncio"
    result = run_without(TRAIN + CLUSTER_AND_DEV, "import pytest\nsys.exit(pytest.main())", *flags)
    assert result.returncode == 0, result.stdout
