// Added to a copy of a page by tests/cli/html.bats. Sends its frame JSON on how it was laid out.
addEventListener("load", () => {
	const all = (selector, within = document) => [...within.querySelectorAll(selector)];
	const box = (element) => element.getBoundingClientRect();
	const touch = (a, b) =>
		a.left < b.right + 2 && b.left < a.right + 2 && a.top < b.bottom - 3 && b.top < a.bottom - 3;

	// Each piece of text that is shown, with the boxes of its lines.
	const texts = (within) =>
		all("*", within).filter((element) => element.checkVisibility()).flatMap((element) =>
			[...element.childNodes].filter((node) => node.data?.trim()).map((node) => {
				const range = new Range();
				range.selectNode(node);
				return { element, text: node.data, lines: [...range.getClientRects()] };
			}));
	const misplacedLabels = (figure) =>
		texts(figure)
			.filter((label, index, labels) => label.lines.some((line) =>
				line.left < 0 || line.right > innerWidth ||
				labels.slice(0, index).some((other) => other.lines.some((its) => touch(line, its)))))
			.map((label) => label.text);

	// As WCAG defines them.
	const luminance = (colour) =>
		colour.match(/[\d.]+/g).slice(0, 3).map((part) => part / 255)
			.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
			.reduce((sum, part, index) => sum + part * [0.2126, 0.7152, 0.0722][index], 0);
	const ground = (element) => {
		const colour = getComputedStyle(element).backgroundColor;
		return colour == "rgba(0, 0, 0, 0)" ? ground(element.parentElement) : luminance(colour);
	};
	const ratio = (a, b) => (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
	const contrast = ({ element }) => ratio(luminance(getComputedStyle(element).color), ground(element));

	// What a reader would add up from a band's colours, by the key: each cell at the middle of its step.
	const bandShare = (band, figure) => {
		const [top, step] = figure.querySelector(".scale").textContent
			.match(/([\d.]+)%each step is (\d+)/).slice(1);
		const cells = (path) => [...path.getAttribute("d").matchAll(/M(\d+) \d+H(\d+)/g)]
			.reduce((sum, run) => sum + (run[2] - run[1]), 0);
		return all("path", band).reduce(
			(sum, path) => sum + (cells(path) * top) / 100 / step ** (7.5 - path.classList[0][1]), 0);
	};

	// The part of the plot's height that a layer fills, at a fraction of its width.
	const layerShare = (layer, along) => {
		const whole = all(".layer", layer.ownerSVGElement).map((other) => other.getBBox());
		const top = Math.min(...whole.map((part) => part.y));
		const bottom = Math.max(...whole.map((part) => part.y + part.height));
		const x = layer.getBBox().x + along * layer.getBBox().width;
		let filled = 0;
		for (let step = 0.5; step < 200; step++)
			filled += layer.isPointInFill(new DOMPoint(x, top + ((bottom - top) * step) / 200));
		return filled / 200;
	};

	const describe = (figure) => ({
		labels: all(".ticks span, .legend li", figure).map((label) => label.textContent),
		bars: all(".bars .bar", figure).map((bar) => ({
			name: bar.previousElementSibling.textContent,
			total: bar.nextElementSibling.textContent,
			parts: all("span", bar).map((part) => box(part).width / box(bar).width),
			colours: all("span", bar).map((part) => getComputedStyle(part).backgroundColor),
		})),
		layers: all("path.layer", figure).map((layer) => [0.25, 0.75].map((at) => layerShare(layer, at))),
		heights: all(".heat svg", figure).map((band) => band.getBBox().height / band.viewBox.baseVal.height),
		shares: all(".heat svg", figure).map((band) => bandShare(band, figure)),
		// Where the dots are, from the left and the bottom of the plot.
		dots: all(".dot", figure).map((dot) => [box(dot), box(dot.ownerSVGElement)]).map(([dot, plot]) =>
			[(dot.x + dot.width / 2 - plot.x) / plot.width, (plot.bottom - dot.y - dot.height / 2) / plot.height]),
		bands: all("polygon.band", figure).filter((band) => box(band).width > 0).length,
	});

	const shown = document.body.innerText;
	all("details").forEach((fold) => (fold.open = true));
	const result = {
		title: document.title,
		summary: document.querySelector(".summary")?.textContent.trim(),
		foreign: all("script, img, link, iframe, object, [src], [onerror]").length - 1,
		brokenLinks: all("a").filter((link) => !document.querySelector(link.getAttribute("href"))).length,
		width: innerWidth,
		overflows: all("html, .table").some((element) => element.scrollWidth > element.clientWidth),
		misplaced: all("figure").flatMap(misplacedLabels),
		smallest: Math.min(...texts(document.body).map(({ element }) => parseFloat(getComputedStyle(element).fontSize))),
		paper: ground(document.body),
		contrast: Math.min(...texts(document.body).map(contrast)),
		heatContrasts: all(".scale i").slice(0, 8).map((step) => ratio(ground(step), ground(document.body))),
		text: shown,
		stacked: all("table").map((table) => !table.tHead.checkVisibility()),
		figures: Object.fromEntries(
			all("figure").map((figure, index) =>
				[figure.previousElementSibling?.closest("h2, h3, h4, details")?.textContent ?? index, describe(figure)])),
	};
	parent.postMessage(btoa(unescape(encodeURIComponent(JSON.stringify(result)))), "*");
});
