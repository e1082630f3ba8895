extends: multimodal/got_ocr2
