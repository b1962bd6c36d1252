import h5py
import imagecodecs
import numpy as np
import pytest
from scipy.io import savemat

from napari_nss_caps import InputError, RangeDataset, read_scene

CALIBRATION = """cam0=[500 0 40; 0 500 31; 0 0 1]
cam1=[500 0 52; 0 500 31; 0 0 1]
doffs=12
baseline=200
width=90
height=60
"""


def save_mat_73(path, variables):
    """MATLAB's HDF5 form: a 512-byte header, and arrays transposed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")


def pfm(values):
    """With the scale that Middlebury's files have, of which only the sign counts."""
    header = f"Pf\n{values.shape[1]} {values.shape[0]}\n-0.003922\n"
    return header.encode() + values[::-1].astype("<f4").tobytes()


@pytest.fixture
def live(put, photo, ranges):
    def live(side="l", save=savemat, variable="rangeImg", folders=(".", ".")):
        encoded = photo / photo.max()
        linear = np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
        counts = (linear * 20000).round().astype(np.uint16)
        image = put(f"{folders[0]}/{side}Image001.png", imagecodecs.png_encode(counts))
        stored = np.nan_to_num(ranges.astype(float), nan=-1)
        stored[0, :3] = 0, np.inf, np.nan
        path = put(f"{folders[1]}/{side}Range001.mat", "")
        save(path, {"rangeMap": np.ones((60, 90, 3)), "other": np.ones((60, 90)), variable: stored})
        return image, path

    return live


@pytest.mark.parametrize("save", [savemat, save_mat_73])
@pytest.mark.parametrize("variable", ["rangeImg", "range"])
def test_live_release_2_from_any_of_its_files(live, put, photo, ranges, save, variable):
    for path in (*live("l", save, variable), put("lRange001.png", photo)):
        scene = read_scene(path)
        assert (scene.name, scene.unit, scene.beyond.any()) == ("lImage001", "m", False)
        np.testing.assert_array_equal(scene.range, ranges, strict=True)
        np.testing.assert_allclose(scene.image, photo / photo.max(), atol=1e-3)
        assert scene.gain == pytest.approx(65535 / 20000)
        assert scene.focal_length == pytest.approx(90 * 3 / 1.940)


def test_live_views_are_scenes_and_variants_are_not(live, put, photo, tmp_path):
    left, _ = live("l")
    live("r")
    left.rename(left.with_name("lImage001LinRGB.png"))
    display = put("lImage001V.png", photo)
    dataset = RangeDataset(tmp_path)
    assert dataset.names == ("lImage001", "rImage001")
    np.testing.assert_array_equal(dataset[0].image, dataset[-1].image)
    np.testing.assert_array_equal(read_scene(display).image, photo)


def test_live_in_sibling_folders(live, tmp_path):
    for path in live(folders=("Images", "Ranges")):
        assert read_scene(path).name == "lImage001"
    assert RangeDataset(tmp_path).names == ("lImage001",)


@pytest.mark.parametrize("names", [("tree.png", "tree.mat"), ("lImage7.png", "lRange7.mat")])
def test_live_release_1(put, photo, ranges, names):
    paths = put(names[0], photo), put(names[1], "")
    savemat(paths[1], {"z": np.nan_to_num(ranges), "note": "text", "count": 3})
    for scene in map(read_scene, paths):
        np.testing.assert_array_equal(scene.image, photo)
        np.testing.assert_array_equal(scene.range, ranges)
        assert scene.focal_length is None


@pytest.mark.parametrize("save", [savemat, save_mat_73])
def test_mat_without_a_usable_variable_lists_its_own(put, photo, save):
    save(put("lRange001.mat", ""), {"xyz": np.ones((6, 9, 3)), "times": np.ones((1, 5))})
    with pytest.raises(InputError, match=r"lRange001.mat: no usable variable") as raised:
        read_scene(put("lImage001.png", photo))
    assert all(text in str(raised.value) for text in ("xyz (6, 9, 3)", "times (1, 5)"))


def test_mat_past_the_limit_is_refused_unread(put, photo):
    path = put("lRange001.mat", "")
    save_mat_73(path, {})
    with h5py.File(path, "r+") as file:
        file.create_dataset("range", (10**5, 10**5), "f8", chunks=(100, 100))
    with pytest.raises(InputError, match="400 megapixels"):
        read_scene(put("lImage001.png", photo))


@pytest.mark.parametrize("save", [savemat, save_mat_73])
@pytest.mark.parametrize("share", [0, 0.0005, 0.9])
def test_mat_cut_short(live, save, share):
    image, path = live(save=save)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(InputError, match=r"lRange001.mat.*(empty|cut short)"):
        read_scene(image)


@pytest.fixture
def middlebury(put, photo, ranges):
    disparity = np.nan_to_num(200 * 500 / (ranges * 1000) - 12, nan=np.inf)
    put("Bike/calib.txt", "\ufeff" + CALIBRATION.replace("\n", " \r\n\r\n").replace("=", " = "))
    put("Bike/mask0nocc.png", photo[..., 0])
    put("Bike/im1.png", photo)
    return put("Bike/im0.png", photo), put("Bike/disp0GT.pfm", pfm(disparity))


@pytest.mark.filterwarnings("error")
def test_middlebury(middlebury, ranges, put, tmp_path):
    for scene in map(read_scene, middlebury):
        assert (scene.name, scene.unit, scene.focal_length) == ("Bike", "m", 500)
        np.testing.assert_allclose(scene.range, ranges, rtol=1e-5)
    assert RangeDataset(tmp_path).names == ("Bike",)
    put("Bike/disp1.pfm", middlebury[1].read_bytes())
    views = [(scene.name, scene.principal_point) for scene in RangeDataset(tmp_path)]
    assert views == [("Bike", (40, 31)), ("Bike-right", (52, 31))]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("baseline=200", "", "baseline is missing"),
        ("doffs=12", "doffs=12,5", "doffs is '12,5'"),
        ("width=90", "width=360", r"\(60, 360\).*\(60, 90\)"),
        ("baseline=200", "baseline=0", "not positive"),
    ],
)
def test_bad_calibration(middlebury, put, old, new, cause):
    path = put("Bike/calib.txt", CALIBRATION.replace(old, new))
    with pytest.raises(InputError, match=f"calib.txt.*{cause}"):
        read_scene(middlebury[0])
    path.unlink()
    with pytest.raises(InputError, match=r"Put calib.txt beside it"):
        read_scene(middlebury[0])


@pytest.mark.parametrize("folders", [(".", "."), ("Train400Img", "Train400Depth")])
def test_make3d_is_stretched_and_capped(put, folders):
    grid = np.zeros((55, 305, 4))
    grid[..., 3] = np.linspace(3, 40, 305)
    grid[:5, :, 3] = 81.92
    image = put(f"{folders[0]}/img-10.21op2-p-015t000.jpg", np.zeros((110, 610, 3), np.uint8))
    path = put(f"{folders[1]}/depth_sph_corr-10.21op2-p-015t000.mat", "")
    savemat(path, {"Position3DGrid": grid})
    for scene in map(read_scene, (image, path)):
        assert (scene.unit, scene.beyond[:10].all(), scene.beyond[10:].any()) == ("m", True, False)
        assert np.isnan(scene.range[:10]).all()
        np.testing.assert_allclose(scene.range[-1], np.linspace(3, 40, 305).repeat(2), rtol=1e-6)


@pytest.mark.parametrize(
    "name", ["_depth.png", "_range.PNG", "_depth.tif", "_range.npy", "_depth.mat"]
)
def test_plain_pairs(put, photo, name):
    counts = np.arange(5400, dtype=np.uint16).reshape(60, 90)
    paths = put("庭 [2].v1.JPG", photo), put(f"庭 [2].v1{name}", "" if "mat" in name else counts)
    if "mat" in name:
        savemat(paths[1], {"d": counts})
    for scene in map(read_scene, paths):
        assert (scene.name, scene.unit, scene.focal_length) == ("庭 [2].v1", None, None)
        np.testing.assert_array_equal(scene.range, np.where(counts, counts, np.nan))


def test_sidecar_gives_unit_and_cap(put, photo):
    put("a_depth.png", np.resize(np.uint16([0, 1500, 20000, 30000]), (60, 90)))
    put("a_depth.json", '\ufeff{"metres_per_count": 1e-3,\r\n "cap_metres": 20}\r\n')
    scene = read_scene(put("a.jpg", photo))
    np.testing.assert_allclose(scene.range[0, :4], [np.nan, 1.5, np.nan, np.nan])
    assert (scene.unit, scene.beyond[0, :4].tolist()) == ("m", [False, False, True, True])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"metres_per_count": ', "not JSON"),
        ("[1]", "no JSON object"),
        ('{"metres_per_count": "1/256"}', "positive number"),
        ('{"metres_per_count": -1}', "positive number"),
        ('{"cap_metres": 80}', "no metres_per_count"),
        ('{"format_version": 2}', "newer"),
    ],
)
def test_bad_sidecar(put, photo, text, cause):
    put("a_depth.png", np.ones((60, 90), np.uint16))
    put("a_depth.json", text)
    with pytest.raises(InputError, match=f"a_depth.json.*{cause}"):
        read_scene(put("a.jpg", photo))


def test_range_turns_with_its_photograph(put, photo, ranges):
    put("a_depth.npy", ranges)
    scene = read_scene(put("a.jpg", photo, orientation=6))
    np.testing.assert_array_equal(scene.range, np.rot90(ranges, -1))


def test_range_of_another_shape_or_kind(put, photo, ranges):
    with pytest.raises(InputError, match=r"a_depth.npy.*\(60, 80\).*\(60, 90\)"):
        put("a.jpg", photo)
        read_scene(put("a_depth.npy", ranges[:, :80]))
    with pytest.raises(InputError, match=r"b_depth.png.*coloured picture"):
        put("b.jpg", photo)
        read_scene(put("b_depth.png", photo))


@pytest.mark.parametrize(
    ("name", "partner"),
    [
        ("lImage001.png", "lRange001.mat"),
        ("rRange001.mat", "rImage001.png"),
        ("lRange001.png", "lImage001.png"),
        ("disp0.pfm", "im0.png"),
        ("im0.png", "disp0GT.pfm"),
        ("depth_sph_corr-x.mat", "img-x.jpg"),
        ("a.jpg", "a_depth.png"),
        ("a_range.tif", "a.jpg"),
        ("a.mat", "a.jpg"),
        (".png", "_depth.png"),
    ],
)
def test_missing_partner_is_named(put, name, partner):
    with pytest.raises(InputError, match=f"{name}: its .* is missing. Put {partner}"):
        read_scene(put(name, "unread"))


def test_dataset_is_lazy_and_names_what_it_leaves_out(put, photo, ranges, tmp_path):
    for folder in ("day", "night"):
        put(f"{folder}/a.jpg", photo)
        put(f"{folder}/a_depth.npy", ranges)
    put("day/._b_depth.npy", "litter")
    put("day/lone.jpg", photo)
    put("night/a.jpg", "")
    with pytest.warns(UserWarning, match="lone.jpg"):
        dataset = RangeDataset(tmp_path)
    assert (dataset.names, len(dataset.unpaired)) == (("day-a", "night-a"), 1)
    assert repr(dataset[0]) == "Scene('day-a', 90 x 60, 99% valid, unit=None, focal_length=None)"
    with pytest.raises(InputError, match="empty"):
        dataset[1]
    with pytest.raises(InputError, match="no photograph with a range map"):
        RangeDataset(put("none/a.jpg", photo).parent)
