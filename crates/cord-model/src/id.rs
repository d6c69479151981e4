//! Typed indexes, so that the index of one table cannot be passed as that of another.
//!
//! Generated tests run unoptimized, so the operations are `#[inline(always)]`.

/// A dense index that [`define_id!`](crate::define_id) defines.
pub trait Id: Copy + Ord {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

impl Id for usize {
    #[inline(always)]
    fn new(index: usize) -> Self {
        index
    }

    #[inline(always)]
    fn index(self) -> usize {
        self
    }
}

/// For the indexes that an algorithm keeps to itself.
impl Id for u32 {
    #[inline(always)]
    fn new(index: usize) -> Self {
        index as Self
    }

    #[inline(always)]
    fn index(self) -> usize {
        self as usize
    }
}

/// Defines newtypes over an unsigned integer. Each implements [`Id`] and indexes vectors and slices.
#[macro_export]
macro_rules! define_id {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident($integer:ty);)*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, Eq)]
        #[repr(transparent)]
        $visibility struct $name(pub $integer);

        #[allow(dead_code, clippy::unnecessary_cast, reason = "shared by all ids")]
        impl $name {
            /// No table has this index, so it can mark an absent id.
            pub const MAX: Self = Self(<$integer>::MAX);

            /// The owner of a table limits its size, so `index` must fit.
            #[inline(always)]
            pub const fn new(index: usize) -> Self {
                debug_assert!(index as $integer as usize == index);
                Self(index as $integer)
            }

            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }

            /// Returns the id after this one.
            #[inline(always)]
            pub const fn successor(self) -> Self {
                Self(self.0 + 1)
            }

            /// Returns the id that this one becomes when `count` items are inserted before it.
            #[inline(always)]
            pub const fn offset_by(self, count: usize) -> Self {
                Self::new(self.index() + count)
            }

            /// Returns the ids of a table of `count` items.
            #[inline(always)]
            pub const fn range(count: usize) -> $crate::IdRange<Self> {
                $crate::IdRange { start: Self(0), end: Self::new(count) }
            }
        }

        impl $crate::Id for $name {
            #[inline(always)]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl PartialEq for $name {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                self.0 == other.0
            }
        }

        impl Ord for $name {
            #[inline(always)]
            fn cmp(&self, other: &Self) -> ::std::cmp::Ordering {
                self.0.cmp(&other.0)
            }
        }

        impl PartialOrd for $name {
            #[inline(always)]
            fn partial_cmp(&self, other: &Self) -> Option<::std::cmp::Ordering> {
                Some(self.cmp(other))
            }

            #[inline(always)]
            fn lt(&self, other: &Self) -> bool {
                self.0 < other.0
            }
        }

        impl ::std::hash::Hash for $name {
            #[inline(always)]
            fn hash<H: ::std::hash::Hasher>(&self, hasher: &mut H) {
                self.0.hash(hasher);
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.0, formatter)
            }
        }

        $crate::define_id!(@index $name, [T]);
        $crate::define_id!(@index $name, Vec<T>);
    )*};
    (@index $name:ident, $table:ty) => {
        impl<T> ::std::ops::Index<$name> for $table {
            type Output = T;

            #[inline(always)]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> ::std::ops::IndexMut<$name> for $table {
            #[inline(always)]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

/// The ids from `start` up to, but not including, `end`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdRange<I> {
    pub start: I,
    pub end: I,
}

impl<I: Id> IdRange<I> {
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }
}

impl<I: Id> Iterator for IdRange<I> {
    type Item = I;

    #[inline(always)]
    fn next(&mut self) -> Option<I> {
        let id = self.start;
        if id < self.end {
            self.start = I::new(id.index() + 1);
            Some(id)
        } else {
            None
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.end.index().saturating_sub(self.start.index());
        (count, Some(count))
    }

    #[inline]
    fn nth(&mut self, skipped_count: usize) -> Option<I> {
        self.start = I::new(self.start.index() + skipped_count.min(self.len()));
        self.next()
    }
}

impl<I: Id> DoubleEndedIterator for IdRange<I> {
    #[inline]
    fn next_back(&mut self) -> Option<I> {
        (self.start < self.end).then(|| {
            self.end = I::new(self.end.index() - 1);
            self.end
        })
    }
}

impl<I: Id> ExactSizeIterator for IdRange<I> {}

#[cfg(test)]
mod tests {
    use super::IdRange;

    define_id! { struct RowId(u32); }

    #[test]
    fn id_ranges_iterate_like_integer_ranges() {
        for (start, end, skipped_count) in [(0, 0, 0), (0, 5, 2), (2, 5, 3), (2, 5, 9), (4, 1, 1)] {
            let (ids, integers) = (IdRange { start: RowId(start), end: RowId(end) }, start..end);
            assert_eq!(ids.len(), integers.len());
            assert!(ids.clone().rev().eq(integers.clone().rev().map(RowId)));
            assert!(ids.skip(skipped_count).eq(integers.skip(skipped_count).map(RowId)));
        }
    }

    #[test]
    fn ids_index_vectors_and_slices() {
        let mut rows = vec!['a', 'b'];
        rows[RowId(1)] = 'c';
        assert_eq!(RowId::range(2).map(|id| rows.as_slice()[id]).collect::<String>(), "ac");
    }
}
