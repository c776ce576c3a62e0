# Decoding and proposals on CPU machines, learning on GPU machines. Every worker has ultracker
# installed, and mounts the store at $ULTRACKER_STORE. docs/deploy.md has the commands.
name: ultracker
pull: []

deployments:
  - name: prepare
    description: Decode, shots and proposals. Pass -p movie=PATH.
    entrypoint: ultracker.flows.train.train
    parameters: { effort: full, until: proposals }
    work_pool: { name: ultracker-cpu }

  - name: learn
    description: The rest, from what `prepare` stored. Pass the same -p movie=PATH.
    entrypoint: ultracker.flows.train.train
    parameters: { effort: full, device: cuda }
    work_pool: { name: ultracker-gpu }

  - name: gpu
    description: One round, from stored artifacts. A full run with its settings then finds it.
    entrypoint: ultracker.flows.round.one_round
    parameters: { effort: full, device: cuda }
    work_pool: { name: ultracker-gpu }

  - name: gpu
    description: Scores weights. Pass -p dataset=PATH -p weights=FILE.
    entrypoint: ultracker.flows.evaluate.evaluate
    parameters: { device: cuda }
    work_pool: { name: ultracker-gpu }
