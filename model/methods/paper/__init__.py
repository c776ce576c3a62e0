"""The method of Yang, Zhang and Zhang (AAAI 2019): DCFNet, trained on mined pairs."""
