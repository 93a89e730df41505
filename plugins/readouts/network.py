"""The preselection network of Westphal et al. 2006: a sparse perceptron from entries to categories."""

import numpy as np

from graphrec.api import Array


class Network:
    """How often each entry was observed in each category. It takes what SciPy's `csr_array` does."""

    def __init__(self, contents: object, shape: tuple[int, int] | None = None) -> None:
        from scipy.sparse import csr_array

        self.counts = counts = csr_array(contents, shape)
        self._links = counts.astype(bool)
        terms = counts.astype(float)
        terms.data /= counts.sum(axis=1).repeat(np.diff(counts.indptr))  # eq. 10
        terms.data *= np.log(terms.data)
        information = np.log(counts.shape[1]) + terms @ np.ones(counts.shape[1])
        self.information = np.where(information > 1e-12, information, 0)  # eq. 9

    @classmethod
    def of_observations(cls, entries: Array, categories: Array, shape: tuple[int, int]) -> "Network":
        """From the entry and the category of each observation. `shape` is (entries, categories)."""
        return cls((np.ones(len(entries), np.int32), (entries, categories)), shape)

    def merged(self, category_of: Array, size: int) -> "Network":
        """The network of a coarser partitioning, given the new category of each present one."""
        pairs = self.counts.tocoo()
        return Network((pairs.data, (pairs.row, category_of[pairs.col])), (pairs.shape[0], size))

    def saliencies(self, found: Array, weights: Array) -> Array:
        """For each category, the summed weights of the found entries observed in it (eqs. 11 and 12)."""
        return np.asarray(weights @ self._links[found])
