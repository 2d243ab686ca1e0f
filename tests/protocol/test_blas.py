"""The limit on BLAS's threads, which searches that overlap in one process share."""

from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmfleet.protocol.blas import one_blas_thread


def threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_lasts_until_the_last_holder_leaves_even_by_an_error():
    with threadpool_limits(2):
        before, first = threads(), ExitStack()
        first.enter_context(one_blas_thread())
        with pytest.raises(KeyboardInterrupt), one_blas_thread():
            first.close()
            assert threads() == {1}
            raise KeyboardInterrupt
        assert threads() == before
