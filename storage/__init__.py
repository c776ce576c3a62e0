"""The artifact store: keys, manifests, locks, and the Parquet and Zarr schemas."""
