from .capsnet.agreement import capsule_agreement as capsule_agreement
from .capsnet.metrics import segmentation_scores as segmentation_scores
from .capsnet.prediction import segment as segment
from .capsnet.rotation import rotate as rotate
from .capsnet.routing import dynamic_routing as dynamic_routing
from .capsnet.teaching import teach as teach
from .core.errors import InputError as InputError
from .datasets.images import read_image as read_image
from .datasets.labels import read_labels as read_labels
from .datasets.range_dataset import RangeDataset as RangeDataset
from .datasets.range_scenes import read_scene as read_scene
from .datasets.scene import Scene as Scene
from .datasets.voc import VOCDataset as VOCDataset
from .depth.prediction import estimate_depth as estimate_depth
from .nss.corpus import corpus_statistics as corpus_statistics
from .nss.exp_sine import fit_exp_sine as fit_exp_sine
from .nss.hypothesis_tests import hotelling_test as hotelling_test
from .nss.maps import statistic_maps as statistic_maps
from .nss.mggd import fit_mggd as fit_mggd
from .nss.normalization import divisive_normalize as divisive_normalize
from .nss.pyramid import steerable_pyramid as steerable_pyramid
from .nss.scene import scene_statistics as scene_statistics

__version__: str
