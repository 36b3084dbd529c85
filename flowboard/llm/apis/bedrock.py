"""Amazon Bedrock's Converse API. It goes through boto3, so none of our transport applies."""

import os
import re

from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking, transport
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    if not model.base_url.startswith("https:"):
        raise ValueError("Bedrock needs a base URL that starts with https")
    amazon = re.search(r"\.([a-z0-9-]+)\.amazonaws\.com(\.cn)?$", transport.host_of(model))
    provider = BedrockProvider(
        # With no key boto3 signs with this machine's AWS login, which only Amazon may be sent.
        api_key=credential.key or ("" if amazon else transport.NO_KEY),
        base_url=model.base_url,
        region_name=amazon[1] if amazon else os.environ.get("AWS_REGION", "us-east-1"),
        aws_read_timeout=transport.IDLE_SECONDS,
        aws_connect_timeout=transport.CONNECT_SECONDS,
    )
    # Retries are the loop's, which reserves budget for each.
    provider.client.meta.events.unregister(
        "needs-retry.bedrock-runtime", unique_id="retry-config-bedrock-runtime"
    )
    made = BedrockConverseModel(model.id, provider=provider)
    adaptive = bool(made.profile.get("bedrock_supports_adaptive_thinking"))

    def settings(request: CompletionRequest) -> dict[str, Json]:
        if "claude" not in model.id:
            level = thinking.level_of(request.candidate)
            return {"thinking": level != "off" and level} if level else {}
        fields = thinking.for_anthropic(request.candidate, request.max_output, adaptive=adaptive)
        return {"bedrock_additional_model_requests_fields": fields}

    return Endpoint(made, settings)
