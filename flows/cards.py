"""The cards of a run's Artifacts tab, which Prefect calls artifacts."""

from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.filters import ArtifactFilter
from prefect.context import FlowRunContext


class Cards:
    """Those of the flow run that is current when this is made. It can be used from any thread."""

    def __init__(self) -> None:
        context = FlowRunContext.get()
        assert context and context.flow_run and isinstance(context.client, SyncPrefectClient)
        # The flow's own open connection: Prefect's helpers would make a new one for each card.
        self._client, self._run = context.client, context.flow_run.id

    def add(self, kind: str, key: str, description: str, data: str | int) -> UUID:
        card = ArtifactCreate(
            type=kind, key=key, description=description, data=data, flow_run_id=self._run
        )
        return self._client.create_artifact(card).id

    def change(self, card: UUID, description: str, data: str | int) -> None:
        self._client.update_artifact(card, ArtifactUpdate(description=description, data=data))

    def clear(self) -> None:
        ours = ArtifactFilter.model_validate({"flow_run_id": {"any_": [self._run]}})
        for card in self._client.read_artifacts(artifact_filter=ours):
            self._client.delete_artifact(card.id)
