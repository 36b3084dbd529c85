import pytest

from flowboard.config.freeze import freeze
from flowboard.config.models.builtin_models import builtin_model
from flowboard.config.models.model_edits import save_model
from flowboard.domain.apply import fold
from flowboard.domain.errors import InputError
from flowboard.domain.usage import Prices, PriceTier, Usage
from flowboard.llm.tokens import priced
from flowboard.store.codec import plain
from tests.support.configs import custom, home_folder, models_file, saved, write
from tests.support.model_server import ModelServer, say
from tests.support.runs import finished

ONE = "{goal: g, nodes: [{id: a, role: scout, task: Look.}]}"
BASE = {"input": 1, "output": 100, "cacheRead": 0, "cacheWrite": 0}


def tier(above, **rates):
    return {"inputTokensAbove": above, "input": 2, "output": 1000, "cacheRead": 0, "cacheWrite": 0, **rates}


@pytest.mark.parametrize(
    ("provider", "listed_as", "model"),
    [
        ("openai", "openai", "gpt-6-sol"),
        ("xai", "x-ai", "grok-4.7"),
        ("anthropic", "anthropic", "claude-sonnet-4-5"),
        ("openrouter", "openrouter", "qwen/qwen3-coder-flash"),
    ],
)
def test_a_request_of_any_length_costs_what_the_price_list_says(provider, listed_as, model):
    import genai_prices

    prices = builtin_model(provider, model).prices
    edges = [each.input_tokens_above + step for each in prices.tiers for step in (0, 1)]
    for size in (20_000, *edges, 400_000):
        counts = genai_prices.Usage(
            input_tokens=size, cache_read_tokens=9000, cache_write_tokens=4000, output_tokens=5000
        )
        listed = genai_prices.calc_price(counts, model, provider_id=listed_as).total_price
        ours = priced(Usage(input=size, cached=9000, output=5000), prices, cache_writes=4000)
        assert ours.cost == pytest.approx(float(listed))


async def test_a_custom_models_tiers_are_frozen_and_price_the_whole_request(project):
    with ModelServer(lambda request: say("Done.", usage=(100_001, 1000))) as model:
        model.configure(project, cost=BASE | {"tiers": [tier(100_000), tier(50_000, output=500)]})
        run = await finished(project, ONE)
    replayed = fold(run.events)
    assert replayed.usage.cost == pytest.approx(1.200002)
    assert len(replayed.start.snapshot.models["graph-test/m"].prices.tiers) == 2


async def test_a_request_estimated_just_under_a_threshold_and_billed_over_it_keeps_within_the_cap(project):
    def script(request):
        return say("Done.", usage=(threshold + 1, request.body["max_completion_tokens"]))

    with ModelServer(script) as model:
        threshold = 10
        model.configure(project, cost=BASE, maxTokens=1000)
        first = await finished(project, ONE)
        (started,) = (event for event in first.events if event.type == "request.started")
        threshold = started.reserved.input + 20
        cost = BASE | {"input": 0, "tiers": [tier(threshold, input=0)]}
        model.configure(project, cost=cost, maxTokens=1000)
        run = await finished(project, ONE, budget={"cost": 0.5})
    assert 0.25 < run.state.usage.cost <= 0.5


def test_a_reservation_takes_the_dearest_rates_in_reach_and_no_others():
    cheaper = PriceTier(input_tokens_above=100, input=0.5, output=4)
    prices = Prices(input=1, output=2, tiers=(cheaper, PriceTier(input_tokens_above=900, input=9, output=9)))
    assert [(each.input, each.output) for each in map(prices.at_most, (10, 200))] == [(1, 2), (1, 4)]
    assert not Prices(input=0, output=0, tiers=(cheaper,)).free


def test_prices_without_tiers_are_stored_as_they_always_were():
    stored = {"input": 1, "output": 2, "cache_read": 0, "cache_write": 0}
    assert plain(Prices(**stored)) == stored


@pytest.mark.parametrize(
    ("entry", "output"),
    [
        ({"modelOverrides": {"gpt-6-sol": {"cost": {"cacheRead": 1}}}}, 15),
        ({"modelOverrides": {"gpt-6-sol": {"cost": {"tiers": [tier(1000)]}}}}, 1000),
        ({"modelOverrides": {"gpt-6-sol": {"cost": {"tiers": []}}}}, 10),
        ({"models": [{"id": "gpt-6-sol", "cost": BASE}]}, 100),
    ],
)
def test_pis_file_keeps_replaces_or_removes_the_listed_tiers(project, entry, output):
    write(home_folder() / "models.json", {"providers": {"openai": entry}})
    prices = freeze(project, model="openai/gpt-6-sol").models["openai/gpt-6-sol"].prices
    assert prices.at(400_000).output == output


def test_an_edit_of_the_base_prices_keeps_the_tiers(project):
    models_file(home_folder(), models=[custom(cost=BASE | {"tiers": [tier(1000)]})])
    save_model(project, {"scope": "global", "value": custom(cost=BASE | {"input": 7})})
    assert saved(home_folder())["models"]["graph-lab/m"]["cost"] == BASE | {"input": 7, "tiers": [tier(1000)]}


@pytest.mark.parametrize("tiers", [[tier(-1)], [tier(5), tier(5)], [{"above": 5}], [tier(5, output="1")]])
def test_a_wrong_tier_is_an_error_with_its_line(project, tiers):
    models_file(home_folder(), models=[custom(cost=BASE | {"tiers": tiers})])
    with pytest.raises(InputError, match=r"graph-models.json:\d+.*tiers"):
        freeze(project, model=None)
