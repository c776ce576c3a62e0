"""Named sets of OTB's targets, and one spelling for a target's name."""

import re


def key(name: str) -> str:
    """The same for every toolkit's spelling: Jogging-1 and Jogging.1; Human4-2 and Human4."""
    name = re.sub(r"[._](\d)$", r"-\1", name.lower())
    return "human4" if name == "human4-2" else name


def _keys(names: str) -> frozenset[str]:
    return frozenset(map(key, names.split()))


OTB_2013 = _keys(
    """Basketball Bolt Boy Car4 CarDark CarScale Coke Couple Crossing David David2 David3 Deer Dog1
    Doll Dudek FaceOcc1 FaceOcc2 Fish FleetFace Football Football1 Freeman1 Freeman3 Freeman4 Girl
    Ironman Jogging-1 Jogging-2 Jumping Lemming Liquor Matrix Mhyang MotorRolling MountainBike
    Shaking Singer1 Singer2 Skating1 Skiing Soccer Subway Suv Sylvester Tiger1 Tiger2 Trellis
    Walking Walking2 Woman"""
)
OTB_2015 = OTB_2013 | _keys(
    """Biker Bird1 Bird2 BlurBody BlurCar1 BlurCar2 BlurCar3 BlurCar4 BlurFace BlurOwl Board Bolt2
    Box Car1 Car2 Car24 ClifBar Coupon Crowds Dancer Dancer2 Diving Dog DragonBaby Girl2 Gym Human2
    Human3 Human4 Human5 Human6 Human7 Human8 Human9 Jump KiteSurf Man Panda RedTeam Rubik Skater
    Skater2 Skating2-1 Skating2-2 Surfer Toy Trans Twinnings Vase"""
)
# The recipes' settings were chosen on these, so only the others give an unbiased score.
TUNING = _keys(
    """Basketball Biker BlurBody BlurCar2 Bolt Boy Car4 Coke Crossing Dancer2 David Deer Dog Dog1
    Football1 Freeman1 Gym Human6 Jogging-1 Jogging-2 Jumping KiteSurf Man MotorRolling
    MountainBike Skating2-1 Skating2-2 Skiing Subway Tiger1 Vase"""
)
SUBSETS = {
    "otb2013": OTB_2013,
    "otb2015": OTB_2015,
    "tuning": TUNING,
    "held_out": OTB_2015 - TUNING,
}
