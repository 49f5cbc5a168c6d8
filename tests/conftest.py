import os
from pathlib import Path

import pytest
from hypothesis import settings

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sky():
    """The folder of real images, which is not part of the repository."""
    folder = Path(os.environ.get("ARCSIFT_SKY", Path(__file__).parents[2] / "shared" / "sky"))
    if not folder.is_dir():
        pytest.skip("no real images; set ARCSIFT_SKY")
    return folder


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory):
    """A folder with Swin-T weights under timm's names. They are random, so that no test needs the network."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("pretrained")
    save_file(timm.create_model("swin_tiny_patch4_window7_224").state_dict(), folder / "model.safetensors")
    return folder
