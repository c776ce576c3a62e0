"""Names of the files that one stage writes and another reads.

They stand apart, because importing a stage would put its source into the reader's key.
"""

SHOTS = "shots.parquet"
PROPOSALS = "proposals.parquet"
PAIRS = "pairs.parquet"
CHECKPOINT = "checkpoint.safetensors"
LOSSES = "losses.parquet"
WEIGHTS = "weights.safetensors"
SAMPLES = "samples.parquet"
CLUSTERS = "clusters.parquet"
PART = "part.safetensors"
SCORES = "sequences.parquet"
COMPOSED = "composed.parquet"
