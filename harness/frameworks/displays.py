"""What scripts use to draw, and to talk to a notebook. The patterns match whole dotted names."""

import re

from harness.frameworks.downloads import KERAS_PATH

MATPLOTLIB = re.compile(r"(?:matplotlib|mpl_toolkits|pylab)(?:\.\w+)*")
OTHER_PLOTTERS = re.compile(r"(?:seaborn|plotly|visualkeras|livelossplot\.PlotLosses)(?:\.\w+)*")
# Functions that only draw, in packages that the script needs for more than that.
DRAWING_FUNCTION = re.compile(
    rf"{KERAS_PATH}\.(?:plot_model|model_to_dot)|cv2\.(?:imshow|waitKey|destroyAllWindows)"
)
# The methods by which a pandas frame draws itself.
FRAME_PLOTS = ("plot", "hist", "boxplot")

NOTEBOOK = re.compile(r"(?:IPython|google\.colab|builtins\.get_ipython)(?:\.\w+)*")
DISPLAY = re.compile(r"(?:IPython(?:\.core)?\.display|builtins)\.display")
COLAB_SECRET = re.compile(r"google\.colab\.userdata\.get")
COLAB_UPLOAD = re.compile(r"google\.colab\.files\.upload")
