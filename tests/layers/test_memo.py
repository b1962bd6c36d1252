import numpy as np

from napari_nss_caps.layers.memo import Memo
from napari_nss_caps.layers.placement import Placement
from napari_nss_caps.layers.recipe import Recipe, Ref
from napari_nss_caps.layers.source import Source


def stack_source(data):
    one, eye = np.ones(3), np.eye(3)
    placement = Placement(one, eye, eye, 0 * one, np.eye(4), one, ("pixel",) * 3, ("t", "y", "x"))
    return Source("key", "stack", data, None, placement, (0, 0, 0), None, {})


def test_only_steps_that_differ_are_computed_again():
    data = np.arange(24.0).reshape(2, 3, 4)
    memo, start = Memo(), Recipe({"image": stack_source(data)})

    def recipe(factor, term):
        scaled = start.then("scaled", "numpy.multiply", Ref("image"), factor)
        return scaled.then("total", "numpy.add", Ref("scaled"), term)

    first, second = memo.run(recipe(2, 1)), memo.run(recipe(2, 5))
    assert second.scaled is first.scaled
    np.testing.assert_array_equal(second.total, 2 * data[0] + 5)
    np.testing.assert_array_equal(memo.run(recipe(3, 5)).total, 3 * data[0] + 5)
    np.testing.assert_array_equal(memo.run(recipe(3, 5).at((1, 0, 0))).total, 3 * data[1] + 5)


def test_memory_is_bounded_however_many_slices_are_seen():
    data = np.broadcast_to(np.uint8(0), (50, 2000, 2000))
    memo, recipe = Memo(), Recipe({"image": stack_source(data)})
    slices = [recipe.at((at, 0, 0)) for at in range(50)]
    for each in slices:
        memo.run(each)
    assert [memo.holds(each) for each in slices] == [False] * 47 + [True] * 3
