"""Gemini, through its own API or through Vertex AI."""

import os
import re

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import GoogleAuthError
from google.genai import Client
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.profiles import ModelProfile
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.google_cloud import GoogleCloudProvider

from flowboard.domain.errors import InputError
from flowboard.domain.models.credential import Credential
from flowboard.domain.models.model import ModelDef
from flowboard.domain.value import Json
from flowboard.llm import thinking
from flowboard.llm.endpoint import Endpoint
from flowboard.llm.request import CompletionRequest
from flowboard.llm.transport import NO_KEY, host_of, http_client, uses_google_login

_PROJECT_PATH = re.compile(
    r"/projects/(?P<project>[^/]+)/locations/(?P<location>[^/]+)(/publishers/google)?$"
)
_REGIONAL_HOST = re.compile(
    r"([a-z0-9-]+)-aiplatform\.googleapis\.com|aiplatform\.(\w+)\.rep\.googleapis\.com"
)


def connect(model: ModelDef, credential: Credential) -> Endpoint:
    http = http_client(model, credential)
    base_url, version = _split_version(_PROJECT_PATH.sub("", model.base_url.rstrip("/")), model)
    options = HttpOptions(
        base_url=base_url,
        api_version=version,
        httpx_async_client=http,
        client_args={"trust_env": False},  # of a client that is never used, but fails on some proxies' names
        retry_options=HttpRetryOptions(attempts=1),
    )
    vertex = model.api == "google-vertex"
    client = _vertex_client(model, credential, options) if vertex else _gemini_client(options)
    provider = GoogleCloudProvider(client=client) if vertex else GoogleProvider(client=client)
    profile = ModelProfile(supports_image_input=model.images, deprecation=None)
    return Endpoint(GoogleModel(model.id, provider=provider, profile=profile), _settings, http)


def _gemini_client(options: HttpOptions) -> Client:
    return Client(vertexai=False, api_key=NO_KEY, http_options=options)


def _vertex_client(model: ModelDef, credential: Credential, options: HttpOptions) -> Client:
    """Given a base URL, the SDK finds neither the project nor the region, and prefers GEMINI_API_KEY."""
    named = _PROJECT_PATH.search(model.base_url.rstrip("/"))
    project, location = (named["project"], named["location"]) if named else (None, None)
    if not uses_google_login(model, credential):
        return Client(vertexai=True, api_key=NO_KEY, project=project, location=location, http_options=options)
    login, own_project = _login()
    project = project or os.environ.get("GOOGLE_CLOUD_PROJECT") or own_project
    if not project:
        raise InputError("your Google login names no project. Run `export GOOGLE_CLOUD_PROJECT=…`.")
    location = location or location_of(host_of(model))
    return Client(vertexai=True, credentials=login, project=project, location=location, http_options=options)


def _login() -> tuple[Credentials, str | None]:
    try:
        return google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
    except GoogleAuthError as error:
        raise InputError("there is no Google login. Run `gcloud auth application-default login`.") from error


def location_of(host: str) -> str:
    """A regional host serves its own region only."""
    regional = _REGIONAL_HOST.fullmatch(host)
    if regional:
        return regional[1] or regional[2]
    return os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"


def _split_version(base: str, model: ModelDef) -> tuple[str, str]:
    root, _, last = base.rpartition("/")
    if last in ("v1", "v1beta", "v1beta1", "v1alpha"):
        return root, last
    default = "v1" if model.api == "google-vertex" else "v1beta"
    return base, default


def _settings(request: CompletionRequest) -> dict[str, Json]:
    return {"google_thinking_config": thinking.for_google(request.candidate)}
