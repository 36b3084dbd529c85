"""Amazon Bedrock's Converse API. Requests go through boto3, so `llm.transport` does not handle them."""

import os
import re
from typing import Any

import boto3
import httpx2
from botocore import UNSIGNED
from botocore.config import Config
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking, transport
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest
from flowboard.network import proxy_for

# Bedrock's own hosts and its VPC endpoints. Anyone can have some other host under amazonaws.com.
_AMAZON_HOST = re.compile(
    r"(vpce-[a-z0-9-]+\.)?bedrock-runtime(-fips)?\.(?P<region>[a-z]+(-[a-z]+)+-\d+)"
    r"\.((vpce\.)?amazonaws\.com(\.cn)?|api\.aws)"
)


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    if not model.base_url.startswith("https:"):
        raise ValueError("Bedrock needs a base URL that starts with https")
    provider = BedrockProvider(bedrock_client=_client(model, credential))
    sdk_model = BedrockConverseModel(model.id, provider=provider)
    adaptive = bool(sdk_model.profile.get("bedrock_supports_adaptive_thinking"))
    thinks_by_default = model.reasoning and bool(sdk_model.profile.get("thinking_enabled_by_default"))

    def settings(request: CompletionRequest) -> dict[str, Json]:
        if "claude" in model.id:
            fields = thinking.for_anthropic(request.candidate, request.max_output, adaptive=adaptive)
            fields = thinking.with_summary(fields, thinks_by_default=thinks_by_default)
            return {
                "bedrock_additional_model_requests_fields": fields,
                # pydantic-ai leaves the marks out for a model that has no cache.
                "bedrock_cache_instructions": True,
                "bedrock_cache_messages": True,
            }
        level = thinking.level_of(request.candidate)
        if level is None:
            return {}
        return {"thinking": False if level == "off" else level}

    return Endpoint(sdk_model, settings)


def amazon_region(host: str) -> str | None:
    own_host = _AMAZON_HOST.fullmatch(host)
    return own_host["region"] if own_host else None


def _client(model: ModelDef, credential: Credential) -> Any:
    region = amazon_region(transport.host_of(model))
    if region:
        token = credential.key or os.environ.get("AWS_BEARER_TOKEN_BEDROCK")
    else:
        region = os.environ.get("AWS_REGION", "us-east-1")
        # With no token boto3 signs with this machine's AWS login, which only Amazon may receive.
        token = credential.key or transport.NO_KEY
    config = Config(
        read_timeout=transport.idle_seconds(model),
        proxies=_proxies(model),
        connect_timeout=transport.CONNECT_SECONDS,
        retries={"total_max_attempts": 1},  # the agent loop retries, and reserves budget for each try
    )
    if token:
        config = config.merge(Config(signature_version=UNSIGNED))
    client = boto3.Session().client("bedrock-runtime", region, endpoint_url=model.base_url, config=config)

    headers = {"Authorization": f"Bearer {token}"} if token else {}
    headers |= credential.headers

    def add_headers(request: Any, **_: object) -> None:
        request.headers.update(headers)

    client.meta.events.register("before-send.bedrock-runtime", add_headers)
    return client


def _proxies(model: ModelDef) -> dict[str, str]:
    """Left to itself, boto3 would ignore ALL_PROXY and go around the proxy."""
    proxy = proxy_for(httpx2.URL(model.base_url))
    if proxy and proxy.startswith("socks"):
        raise InputError(
            "boto3 cannot use a SOCKS proxy. Set HTTPS_PROXY to an HTTP proxy, or add the host to NO_PROXY."
        )
    return {"https": proxy} if proxy else {}
