compute: {low: 0.9, high: 1.1}
overhead: {low: 0.9, high: 1.1}
experts: {low: 0.9, high: 1.1}
