"""Gemini, through its own API or through Vertex AI."""

from google.genai import Client
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import NO_KEY, http_client, uses_google_login


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    http = http_client(model, credential)
    base_url, version = _split_version(model)
    retries = HttpRetryOptions(attempts=1)
    options = HttpOptions(
        base_url=base_url, api_version=version, httpx_async_client=http, retry_options=retries
    )
    vertex = model.api == "google-vertex"
    key = None if uses_google_login(model, credential) else NO_KEY
    client = Client(vertexai=vertex, api_key=key, http_options=options)
    provider = GoogleCloudProvider(client=client) if vertex else GoogleProvider(client=client)
    profile = ModelProfile(supports_image_input=model.images, deprecation=None)
    return Endpoint(GoogleModel(model.id, provider=provider, profile=profile), _settings, http)


def _split_version(model: ModelDef) -> tuple[str, str]:
    base = model.base_url.rstrip("/")
    root, _, last = base.rpartition("/")
    if last in ("v1", "v1beta", "v1beta1", "v1alpha"):
        return root, last
    default = "v1" if model.api == "google-vertex" else "v1beta"
    return base, default


def _settings(request: CompletionRequest) -> dict[str, Json]:
    return {"google_thinking_config": thinking.for_google(request.candidate)}
