"""Input size limits and the edge threshold. Imports no torch."""

MAX_VALUE_COUNT = 200_000_000  # rows times columns of a dense array
MAX_COLUMN_COUNT = 5000  # of keypoints, of a table file, and of a dense array that is not reduced
MAX_WIDE_COLUMN_COUNT = 100_000  # of a matrix that is reduced to its principal components
MAX_NARROW_COLUMN_COUNT = 64  # of a sparse matrix that is not reduced
MAX_STORED_VALUE_COUNT = 500_000_000  # of a sparse matrix
MAX_SPARSE_ROW_COUNT = MAX_VALUE_COUNT // MAX_NARROW_COLUMN_COUNT  # its features are dense
MAX_LATENT_COUNT = 30
MAX_ENVIRONMENT_COUNT = 2000
MIN_ROWS_PER_ENVIRONMENT = 20
MAX_IMAGE_COUNT = 1_000_000
IMAGE_SHAPE = (64, 64, 3)  # of the papers' images
MIN_IMAGE_SIDE = 8  # pixels; a shorter axis holds channels or coordinates
MAX_IMAGE_VALUE_COUNT = 256 * 256 * 3  # of one image
MAX_IMAGE_BYTE_COUNT = MAX_IMAGE_COUNT * 64 * 64 * 3  # of all images, as uint8 or float32
EDGE_THRESHOLD = 0.1  # an edge has a greater strength, for every method and data set
