"""The tracker as a TraX server, which vot-toolkit starts from an entry in trackers.ini.

Run as `python -m ultracker.evaluation.vot_adapter [WEIGHTS]`.
"""

import argparse
from pathlib import Path

import numpy as np
import trax

from ultracker.evaluation.regions import as_boxes
from ultracker.media.folders import read_image
from ultracker.model import Result, Tracker


def serve(tracker: Tracker) -> None:
    """Answer the toolkit until it says to quit."""
    shapes = [trax.Region.RECTANGLE, trax.Region.POLYGON]
    with trax.Server(shapes, [trax.Image.PATH], tracker_name="ultracker") as server:
        while (request := server.wait()).type != trax.TraxStatus.QUIT:
            image = read_image(Path(request.image[trax.ImageChannel.COLOR].path()))
            if request.type == trax.TraxStatus.INITIALIZE:
                region = request.objects[0][0]
                numbers = region.bounds() if region.type == trax.Region.RECTANGLE else list(region)
                x, y, w, h = as_boxes(np.reshape(numbers, (1, -1)))[0].tolist()
                tracker.init(image, (x, y, w, h))
                result = Result((x, y, w, h), 1.0, False)
            else:
                result = tracker.update(image)
            server.status([(trax.Rectangle.create(*result.box), {"confidence": result.confidence})])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, nargs="?", help="default: the bundled ones")
    parser.add_argument("--device", help="cpu, cuda or cuda:N")
    args = parser.parse_args()
    serve(Tracker.load(args.weights, device=args.device))
