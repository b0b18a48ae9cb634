"""The scanner in a hospital: PDF reports, DICOM images, the worklist and the PACS."""
