"""Amazon Bedrock's Converse API. Requests go through boto3, so `llm.transport` does not handle them."""

import os
import re
from typing import Any

import boto3
from botocore import UNSIGNED
from botocore.config import Config
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking, transport
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest

_AMAZON_HOST = re.compile(r"\.(?P<region>[a-z0-9-]+)\.amazonaws\.com(\.cn)?$")


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    if not model.base_url.startswith("https:"):
        raise ValueError("Bedrock needs a base URL that starts with https")
    provider = BedrockProvider(bedrock_client=_client(model, credential))
    sdk_model = BedrockConverseModel(model.id, provider=provider)
    adaptive = bool(sdk_model.profile.get("bedrock_supports_adaptive_thinking"))

    def settings(request: CompletionRequest) -> dict[str, Json]:
        if "claude" in model.id:
            fields = thinking.for_anthropic(request.candidate, request.max_output, adaptive=adaptive)
            return {"bedrock_additional_model_requests_fields": fields}
        level = thinking.level_of(request.candidate)
        if level is None:
            return {}
        return {"thinking": False if level == "off" else level}

    return Endpoint(sdk_model, settings)


def _client(model: ModelDef, credential: Credential) -> Any:
    amazon = _AMAZON_HOST.search(transport.host_of(model))
    if amazon:
        region = amazon["region"]
        token = credential.key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
    else:
        region = os.environ.get("AWS_REGION", "us-east-1")
        # With no token boto3 signs with this machine's AWS login, which only Amazon may receive.
        token = credential.key or transport.NO_KEY
    config = Config(
        read_timeout=transport.IDLE_SECONDS,
        connect_timeout=transport.CONNECT_SECONDS,
        retries={"total_max_attempts": 1},  # the agent loop retries, and reserves budget for each try
    )
    if token:
        config = config.merge(Config(signature_version=UNSIGNED))
    client = boto3.Session().client("bedrock-runtime", region, endpoint_url=model.base_url, config=config)

    def add_token(request: Any, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {token}"

    if token:
        client.meta.events.register("before-send.bedrock-runtime", add_token)
    return client
