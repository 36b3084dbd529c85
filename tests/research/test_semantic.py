import json
import math

import numpy as np
import pytest

from flowboard.domain.errors import InputError
from flowboard.research.semantic import hub, models
from flowboard.research.semantic.encoder import Encoder
from flowboard.research.semantic.vectors import Vectors, cache_path
from tests.support.embeddings import HEADS, WIDTH, write_model
from tests.support.runs import cli
from tests.support.workbench import context_of, site_of, use, write_files

NOTES = {"a.md": "If the machine dies, the run resumes.", "b.md": "Lunch is at noon."}


@pytest.fixture(autouse=True)
def hub_requests(project, monkeypatch):
    """The hub is down, and its cache is empty."""
    asked = []

    def list_repo_files(name):
        asked.append(name)
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.list_repo_files", list_repo_files)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *arguments: None)
    write_model(project / "model")
    write_files(project / "notes", NOTES)
    return asked


def research(question, *flags):
    return cli("research", question, "--sources", "notes", "--headless", *flags)


def test_a_passage_with_none_of_the_words_is_found_and_the_report_names_the_search(project, hub_requests):
    assert "**No match.**" in research("Laptop crashes?").stdout
    report = research("Laptop crashes?", "--embedding-model", "model", "--no-web").stdout
    assert "machine dies" in report and "Lunch" not in report and "by words and by meaning" in report
    assert "Weak match" in report  # nothing is known of this model's scale
    assert hub_requests == []


@pytest.mark.parametrize(
    ("question", "more", "model"),
    [
        ("Laptop crashes?", "Tea is at four.", models.ENGLISH),
        ("电脑 死机？", "Tea is at four.", models.MULTILINGUAL),
        ("Laptop crashes?", "四点喝茶。", models.MULTILINGUAL),
    ],
)
def test_the_model_follows_the_languages(project, monkeypatch, question, more, model):
    write_files(project / "notes", {"c.md": more})
    monkeypatch.setattr(hub, "cached_folder", {model: project / "model"}.get)
    report = research(question, "--semantic").stdout
    assert "machine dies" in report and model in report
    assert json.loads(cli("status", "--json").stdout)["match"] == "close"


def test_a_model_that_cannot_be_had_fails_the_run_and_no_web_asks_nobody(hub_requests):
    offline = research("When is lunch?", "--semantic", "--no-web")
    assert offline.exit_code == 1 and "--no-web forbids its download" in offline.stderr
    assert hub_requests == []
    online = research("When is lunch?", "--semantic")
    assert online.exit_code == 1 and "could not be downloaded (no route)" in online.stderr
    assert hub_requests == [models.ENGLISH] and "noon" not in offline.stdout + online.stdout


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_a_damaged_model_is_named(project, name):
    (project / "model" / name).write_text("{")
    with pytest.raises(InputError, match=str(project / "model")):
        Encoder(project / "model")


def test_bad_flags_start_nothing(project, monkeypatch):
    assert "neither a folder nor a name" in research("Lunch?", "--embedding-model", "./nowhere").output
    assert "needs --sources" in cli("swarm", "Lunch?", "--semantic", "--headless").output
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    assert ".[semantic]" in research("Lunch?", "--semantic").output
    assert not (project / ".pi/agents-flow/runs").exists()


async def test_an_agent_searches_by_meaning_or_is_told_that_it_did_not(project):
    outputs = []
    for number, model in enumerate((str(project / "model"), "auto")):
        paths = (str(project / "notes"),)
        site = site_of(project, f"run{number}", sources=paths, semantic=model)
        context = context_of(site, readable=paths, tools=("search_sources",))
        outputs.append(await use(context, "search_sources", query="laptop crashes, lunch"))
        await site.aclose()
    worked, failed = outputs
    assert "machine dies" in worked.text and "by words and meaning" in worked.text
    assert "Lunch is at noon" in failed.text and "by words alone" in failed.text
    assert [fact.subject for fact in failed.facts if fact.kind == "search_failed"] == [models.MEANING]


def test_embedding_resumes_where_it_stopped_and_redoes_only_what_changed(project):
    encoder, texts = Encoder(project / "model"), {number: f"valve {number}" for number in range(100)}

    def to_embed(stop_at=math.inf):
        totals = [0]

        def progress(done, total):
            totals.append(total)
            if done >= stop_at:
                raise KeyboardInterrupt

        vectors = Vectors(encoder, texts, [project], progress)
        assert len(vectors.nearest("valve", 200)) == len(texts)
        return totals[-1]

    with pytest.raises(KeyboardInterrupt):
        to_embed(stop_at=64)
    assert (to_embed(), to_embed()) == (36, 0)
    texts[5] = "lunch"
    assert to_embed() == 1
    cache_path([project], encoder).write_text("not a database" * 100)
    assert to_embed() == 100
    write_model(project / "other", 0.1)
    assert cache_path([project], Encoder(project / "other")) != cache_path([project], encoder)


def test_the_graph_computes_what_bert_does(project):
    tensors, vocabulary = write_model(project / "random", 0.3)

    def dense(name, states):
        return states @ tensors[f"encoder.layer.0.{name}.weight"].T + tensors[f"encoder.layer.0.{name}.bias"]

    def normalised(name, states):
        states = (states - states.mean(1, keepdims=True)) / states.std(1, keepdims=True)
        return states * tensors[f"{name}.LayerNorm.weight"] + tensors[f"{name}.LayerNorm.bias"]

    words = ["laptop", "dies", "noon", "valve"]
    states = tensors["embeddings.word_embeddings.weight"][[vocabulary[word] for word in words]]
    states += tensors["embeddings.position_embeddings.weight"][:4]
    states = normalised("embeddings", states + tensors["embeddings.token_type_embeddings.weight"][0])
    parts = (np.hsplit(dense(f"attention.self.{part}", states), HEADS) for part in ("query", "key", "value"))
    heads = []
    for query, key, value in zip(*parts, strict=True):
        weights = np.exp(query @ key.T / math.sqrt(WIDTH / HEADS))
        heads.append(weights / weights.sum(1, keepdims=True) @ value)
    states += dense("attention.output.dense", np.hstack(heads))
    states = normalised("encoder.layer.0.attention.output", states)
    wide = dense("intermediate.dense", states)
    states += dense("output.dense", wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2)
    expected = normalised("encoder.layer.0.output", states).mean(0)
    assert Encoder(project / "random").encode(" ".join(words)) @ expected / np.linalg.norm(expected) > 0.99
