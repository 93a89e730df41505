from concurrent.futures import ThreadPoolExecutor

import numpy as np

from graphrec.work import one_blas_thread


def counts():
    return [library.num_threads for library in one_blas_thread.libraries()]


def test_any_thread_can_hold_blas_to_one_thread_and_let_it_go():
    np.eye(2) @ np.eye(2)
    before = counts()

    def held():
        with one_blas_thread():
            return counts()

    with ThreadPoolExecutor(1) as pool:
        assert held() == pool.submit(held).result() == held() == [1] * len(before)
    assert counts() == before
