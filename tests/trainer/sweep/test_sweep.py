import math

import pytest

from trainer.config.overrides import Override
from trainer.config.sweep import Span, Sweep
from trainer.errors import TrainerError
from trainer.sweep.ledger import Ledger, Trial
from trainer.sweep.outcome import ranked, table
from trainer.sweep.search import Search


@pytest.fixture
def sweep_of(tmp_path):
    def sweep_of(section, config="behaviors: {Ball: {}}", assignments=()):
        path = tmp_path / "config.yaml"
        path.write_text(
            f"{config}\ncheckpoint_settings: {{results_dir: '{tmp_path}'}}\nsweep:\n  {section}\n"
        )
        return Sweep(path, list(map(Override.parse, assignments)))

    return sweep_of


def test_set_reaches_the_sweeps_own_keys(sweep_of):
    assignments = ["sweep.trials=3", "sweep.ranges.beta.max=0.5", "max_steps=7"]
    sweep = sweep_of("ranges: {beta: {min: 0.1, max: 0.2}}", assignments=assignments)
    assert (sweep.settings.trials, sweep.ranges["beta"].high) == (3, 0.5)
    assert sweep.settings_with({}).of_behavior("Ball").max_steps == 7


def test_the_schema_says_which_ranges_are_whole_and_wide_ones_are_logarithmic(sweep_of):
    ranges = """ranges:
    learning_rate: {min: 1e-5, max: 1e-2}
    hyperparameters: {lambd: {min: 0, max: 1}, num_epoch: {min: 1, max: 10, log: false}}
    memory: [null, {memory_size: 32}]
    environment_parameters.size: {min: 1, max: 3}"""
    assert sweep_of(ranges).ranges == {
        "learning_rate": Span(1e-5, 1e-2, True, False),
        "hyperparameters.lambd": Span(0, 1, False, False),
        "hyperparameters.num_epoch": Span(1, 10, False, True),
        "memory": ["null", '{"memory_size": "32"}'],
        "environment_parameters.size": Span(1, 3, False, False),
    }


@pytest.mark.parametrize(
    ("section", "words"),
    [
        ("trials: 5", "nothing to search"),
        ("trails: 5", "line 4.*trials"),
        ("seeds: 0", "line 4"),
        ("ranges: {learning_rat: [1, 2]}", "line 4.*learning_rate"),
        ("ranges: {lambd: {min: 0.5, max: 2}}", "line 4.*lambd"),
        ("ranges: {lambd: {min: 0.9, max: 0.5}}", "not below"),
        ("ranges: {lambd: {low: 0.1, high: 0.5}}", "min"),
        ("ranges: {beta: {min: 0, max: 1, log: true}}", "above 0"),
        ("ranges: {beta: 0.1}", "bounds or a list"),
        ("ranges: {seed: [1, 2]}", "'seeds:'"),
    ],
)
def test_a_mistake_is_found_before_any_trial(sweep_of, section, words):
    with pytest.raises(TrainerError, match=words):
        sweep_of(section)


def test_the_search_closes_in_and_a_rebuilt_one_remembers():
    ranges, trials = {"rate": Span(1e-6, 1, True, False), "size": ['"a"', '"b"']}, []
    for number in range(1, 31):
        search = Search(ranges, "min", 0, trials)
        trials.append(trial := search.draw(number))
        trial.state, trial.scores = "complete", [abs(math.log10(trial.values["rate"]) + 2)]
    # A draw at random is 1.67 away on average.
    assert sum(trial.score for trial in trials[-10:]) / 10 < 0.9


def test_a_trial_behind_the_median_is_given_up_from_its_second_stage():
    done = [
        Trial(number=n, values={"x": n}, state="complete", stages={1: n, 2: n}, scores=[n])
        for n in (1, 2, 3, 4)
    ]
    search = Search({"x": Span(0, 9, False, True)}, "max", 0, done)
    poor, good, written = search.draw(5), search.draw(6), search.draw(0)
    poor.stages, good.stages, written.stages = {1: 0, 2: 2}, {1: 0, 2: 3}, {1: 0, 2: 0}
    verdicts = [[search.is_hopeless(trial, stage) for stage in (1, 2)] for trial in (poor, good, written)]
    assert verdicts == [[False, True], [False, False], [False, False]]


def test_the_ranking_breaks_a_tie_by_the_way_there():
    trials = [
        Trial(number=0, values={}, state="complete", scores=[1, 2]),
        Trial(number=1, values={"x": 0.5}, state="pruned", stages={1: 50}),
        Trial(number=2, values={"x": "a"}, state="complete", scores=[9], stages={1: 2}),
        Trial(number=3, values={"x": None}, state="complete", scores=[9], stages={1: 3}),
    ]
    assert table(ranked(trials, "max"), ["x"]).splitlines() == [
        "Rank  Trial  Score         x",
        "1     3      9             null",
        "2     2      9             a",
        "3     0      1.5 (1 to 2)  as written",
        "      1      pruned        0.5",
    ]
    assert ranked(trials, "min")[0].number == 0


def test_a_sweep_is_neither_overwritten_nor_resumed_with_other_settings(sweep_of):
    def trials_found(resume, section="ranges: {beta: [0.1, 0.2]}", **config):
        sweep = sweep_of(section, **config)
        ledger = Ledger(sweep, sweep.settings_with({}))
        with ledger.opened(resume):
            ledger.trials.append(Trial(number=len(ledger.trials), values={}, scores=[1]))
            ledger.save()
        return len(ledger.trials) - 1

    with pytest.raises(TrainerError, match="no sweep"):
        trials_found(resume=True)
    assert trials_found(resume=False) == 0
    with pytest.raises(TrainerError, match="already holds"):
        trials_found(resume=False)
    with pytest.raises(TrainerError, match=r"sweep\.ranges"):
        trials_found(True, "ranges: {beta: [0.1, 0.3]}")
    with pytest.raises(TrainerError, match="max_steps: 500000 -> 7"):
        trials_found(True, config="behaviors: {Ball: {max_steps: 7}}")
    with pytest.raises(TrainerError, match="num_areas: 1 -> 8"):
        trials_found(True, config="behaviors: {Ball: {}}\nenv_settings: {num_areas: 8}")
    elsewhere = "behaviors: {Ball: {}}\nenv_settings: {ray: local}"
    assert trials_found(True, "trials: 40\n  ranges: {beta: [0.1, 0.2]}", config=elsewhere) == 1
