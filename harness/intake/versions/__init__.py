"""Where a reporter saw the bug, read from their words: releases, backends, devices, variables."""
