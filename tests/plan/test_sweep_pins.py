from harness.plan.sweep import with_release
from harness.spec.environment import from_argument
from harness.spec.requirements import Requirement


def test_a_held_file_may_bound_a_package_twice_and_its_jaxlib_moves_with_jax(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("numpy>=1.26\nnumpy<2\njax==0.4.33\njaxlib==0.4.33\n")

    environment = with_release(from_argument(str(path)), Requirement("jax"), "0.4.38")

    assert environment.requirements == ("jax==0.4.38", "numpy>=1.26", "numpy<2")
