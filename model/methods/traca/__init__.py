"""TRACA (Choi et al., CVPR 2018): correlation filters on compressed pretrained features."""
