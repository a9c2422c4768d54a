//! Kernels compiled ahead of time, in the form that a program embeds.

use serde::{Deserialize, Serialize};

/// The hash of everything that decides a kernel's code, other than the compiler and the architecture.
pub type SourceHash = [u8; 32];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bundle<'a> {
    #[serde(borrow)]
    pub images: Vec<Image<'a>>,
}

/// One kernel's code for one architecture.
#[derive(Debug, Serialize, Deserialize)]
pub struct Image<'a> {
    pub source: SourceHash,
    /// The compute capability: 90 for `sm_90`.
    pub architecture: u32,
    pub format: Format,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// As the cache has it. A cubin also runs on later minor revisions of its architecture.
    Native,
    /// Text that ends in a NUL, which the driver can compile for any later GPU.
    Ptx,
}

impl Image<'_> {
    pub fn runs_on(&self, architecture: u32) -> bool {
        self.architecture <= architecture && (self.format == Format::Ptx || self.architecture / 10 == architecture / 10)
    }
}

impl<'a> Bundle<'a> {
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("a bundle holds only plain data")
    }

    /// `None` if `bytes` is not a bundle.
    pub fn from_bytes(bytes: &'a [u8]) -> Option<Bundle<'a>> {
        postcard::from_bytes(bytes).ok()
    }

    /// The best image for a GPU.
    pub fn find(&self, source: &SourceHash, architecture: u32, format: Format) -> Option<&'a [u8]> {
        let suits = |image: &&Image| image.source == *source && image.format == format && image.runs_on(architecture);
        self.images.iter().filter(suits).max_by_key(|image| image.architecture).map(|image| image.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_latest_image_that_it_can_run() {
        let image = |architecture, bytes| Image { source: [1; 32], architecture, format: Format::Native, bytes };
        let ptx = Image { format: Format::Ptx, ..image(90, b"text") };
        let bytes = Bundle { images: vec![image(80, b"80"), image(86, b"86"), image(90, b"90"), ptx] }.to_bytes();
        let bundle = Bundle::from_bytes(&bytes).unwrap();
        let found = |format| [75, 80, 89, 90, 100].map(|architecture| bundle.find(&[1; 32], architecture, format));
        assert_eq!(found(Format::Native), [None, Some(&b"80"[..]), Some(b"86"), Some(b"90"), None]);
        assert_eq!(found(Format::Ptx), [None, None, None, Some(&b"text"[..]), Some(b"text")]);
        assert_eq!(bundle.find(&[2; 32], 90, Format::Native), None);
    }
}
