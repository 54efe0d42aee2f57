"""License names as people write them into SPDX ids. sql/views/licenses.sql is the policy."""

import re
from functools import cache

from ..support.errors import NotelakeError

RIGHTS = ("cleared", "uncleared")
SHORT_NAMES = {"cc0": "CC0-1.0", "public-domain": "CC-PDM-1.0", "apache-2": "Apache-2.0"}


@cache
def spdx_id(name: str) -> str:
    """`cc by-nc 4.0` gives `CC-BY-NC-4.0`."""
    from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

    joined = re.sub(r"[\s_\-\u2010-\u2015]+", "-", name.strip())
    if joined.lower().startswith("cc-"):
        joined = re.sub(r"-(\d)$", r"-\1.0", joined)
    try:
        return canonicalize_license_expression(SHORT_NAMES.get(joined.lower(), joined))
    except InvalidLicenseExpression:
        raise NotelakeError(
            f"{name!r} is not an SPDX license id such as CC-BY-4.0, CC0-1.0 or MIT. "
            "For terms of your own, write LicenseRef-NAME."
        ) from None
