import pytest
from support.cells import make_cell, make_repro, observed

from harness.judge.costs import is_rate, kinds_mentioned, metric_kind
from harness.judge.verdict import judge_attempt

TIMES = """step_ms fit_seconds wall_s time elapsed latency_p99 runtime fitTime time2 loss_time
    ms_per_step samples_per_sec items_per_second time_to_accuracy seconds_for_100_steps"""
MEMORY = """peak_mb peak_memory memory rss rss_mb ru_maxrss VmRSS heap_bytes bytes peak_MiB mem_used
    peakMemory gpu_mem vram size_in_mb memory_diff memory_after_loss weights_memory_mb"""
ANSWERS = """loss accuracy timesteps time_steps time_series_mean times_traced steps rms params s
    members memorised memory_loss rss_loss ms_ssim mb_loss bytes_equal loss_at_10_seconds min
    memory_sum memory_norm memory_output memory_state_mean bytes_checksum"""


@pytest.mark.parametrize(("names", "kind"), [(TIMES, "time"), (MEMORY, "memory"), (ANSWERS, None)])
def test_a_name_goes_by_its_main_noun(names, kind):
    assert {name: metric_kind(name) for name in names.split()} == dict.fromkeys(names.split(), kind)


@pytest.mark.parametrize(
    ("unit", "kind"),
    [("ms/step", "time"), ("images/s", "time"), ("MiB", "memory"), ("squared error", None)],
)
def test_a_declared_unit_overrules_the_name(unit, kind):
    assert metric_kind("rss", {"rss": unit}) == kind


def test_a_rate_is_known_by_whole_words():
    rates = "images_per_s imagesPerSecond images_per_sec_cpu tokens_per_ms throughput_cpu rows"
    times = "whisper_s wrapper_sec ms_per_step seconds_per_sample step"
    units = {"rows": "rows/s", "step": "ms/step"}
    assert [name for name in f"{rates} {times}".split() if is_rate(name, units)] == rates.split()


def test_any_hint_of_a_cost_counts_where_a_false_hit_is_harmless():
    assert kinds_mentioned("memory_error", {}) == {"memory"}
    assert kinds_mentioned("rss", {"rss": "pages"}) == {"memory"}
    assert kinds_mentioned("growth", {"growth": "MB/s"}) == {"memory", "time"}
    assert kinds_mentioned("loss", {}) == set()


@pytest.mark.parametrize(
    ("name", "setting", "verdict"),
    [
        ("peak_memory", "", "clean"),
        ("rss", "", "clean"),
        ("allocated_bytes", "", "clean"),
        ("time_steps", "", "reproduced"),
        ("rss", 'units = { rss = "squared error" }', "reproduced"),
        ("peak_memory", 'compare = "peak_memory"', "reproduced"),
    ],
)
def test_a_cost_is_not_compared_with_the_references_unless_asked(tmp_path, name, setting, verdict):
    cell = make_cell(make_repro(tmp_path, f'reference = {{ backend = "jax" }}\n{setting}'))
    attempt = [observed(0, f"METRIC loss=1\nMETRIC {name}={value}") for value in (1000, 1001)]
    assert judge_attempt(cell, tuple(attempt)).verdict == verdict
