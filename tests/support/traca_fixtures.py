"""A ResNet-18 with random weights, saved as timm saves one."""

import pytest


@pytest.fixture(scope="session")
def backbone_folder(tmp_path_factory):
    import torch
    from safetensors.torch import save_file

    from ultracker.model.core.network import randomised
    from ultracker.model.methods.traca.backbone import Backbone, published_names

    generator, tensors = torch.Generator().manual_seed(0), {}
    for name, kernel in randomised(Backbone, 0).state_dict().items():
        if name.endswith(".weight"):
            conv, norm = published_names(name.removesuffix(".weight"))
            tensors[f"{conv}.weight"] = kernel.contiguous()
            for part, middle in {
                "weight": 1,
                "bias": 0,
                "running_mean": 0,
                "running_var": 2,
            }.items():
                tensors[f"{norm}.{part}"] = middle + 0.1 * torch.randn(
                    len(kernel), generator=generator
                )
    folder = tmp_path_factory.mktemp("backbone")
    save_file(tensors, folder / "model.safetensors")
    return folder
