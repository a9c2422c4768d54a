//! Kernels compiled ahead of time, in the form that a program embeds.

use serde::{Deserialize, Serialize};

/// The hash of everything that decides a kernel's code, other than the compiler and the architecture.
pub type SourceHash = [u8; 32];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bundle<'a> {
    #[serde(borrow)]
    pub images: Vec<Image<'a>>,
}

/// One kernel's machine code for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Image<'a> {
    pub source: SourceHash,
    /// The compute capability: 90 for `sm_90`.
    pub architecture: u32,
    pub cubin: &'a [u8],
}

impl<'a> Bundle<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a bundle holds only plain data")
    }

    /// `None` if `bytes` is not a bundle.
    pub fn from_bytes(bytes: &'a [u8]) -> Option<Bundle<'a>> {
        postcard::from_bytes(bytes).ok()
    }

    /// The best image for a GPU. A cubin also runs on later minor revisions of its architecture.
    pub fn find(&self, source: &SourceHash, architecture: u32) -> Option<&'a [u8]> {
        let runs = |image: &&Image| image.architecture / 10 == architecture / 10 && image.architecture <= architecture;
        let candidates = self.images.iter().filter(|image| image.source == *source).filter(runs);
        candidates.max_by_key(|image| image.architecture).map(|image| image.cubin)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_latest_cubin_that_it_can_run() {
        let image = |architecture, cubin| Image { source: [1; 32], architecture, cubin };
        let bytes = Bundle { images: vec![image(80, b"80"), image(86, b"86"), image(90, b"90")] }.to_bytes();
        let bundle = Bundle::from_bytes(&bytes).unwrap();
        let found = [75, 80, 89, 90, 100].map(|architecture| bundle.find(&[1; 32], architecture));
        assert_eq!(found, [None, Some(&b"80"[..]), Some(b"86"), Some(b"90"), None]);
        assert_eq!(bundle.find(&[2; 32], 90), None);
    }
}
