from training.data.datasets import public_photos


def test_no_test_person_is_trained_on_and_nobody_is_in_two_splits(tmp_path):
    cfp_names = ["Jean Chretian", "Zoe Zed", "Al Abel", "Dana Doe"] + [""] * 446 + ["Yan Yu"]
    files = {
        "lfw-reserved.txt": "Jean_Chretien\nDana_Doe\n",
        "dfdc-people.csv": "video,person,split\na,1,train\nb,2,test\n",
        "dfdc/metadata.csv": "videoname,original\nfa.mp4,a.mp4\nfb.mp4,b.mp4\nfc.mp4,c.mp4\na.mp4,\n",
        "london/people.csv": "person,split\n",
        "fairface/labels/a.csv": "file,age,race\ntrain/1.jpg,20-29,White\nval/1.jpg,Oct-19,White\n",
        "fairface/labels/b.csv": "file,age,race\nval/2.jpg,50-59,Black\n",
        **dict.fromkeys(["celeba/50_1.jpg", "celeba/51_2.jpg", "stylegan/validation/fake/1.jpg"], ""),
        **dict.fromkeys(["uadfv/real/frames/07/1.png", "uadfv/fake/frames/07_fake/1.png"], ""),
        **dict.fromkeys(["retouched/test/real/real_1.jpg", "retouched/train/fake/easy_1_0111.jpg"], ""),
        "cfp/Data/list_name.txt": "\n".join(cfp_names),
        **{f"lfw/photos/{name}/1.jpg": "" for name in ("Jean_Chretien", "Dana_Doe", "Al_Abel", "Yan_Yu")},
        **{f"cfp/Data/Images/train/{number:03}/frontal/01.jpg": "" for number in (1, 2, 3, 4, 451)},
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert {(each.person, each.split, each.method) for each in public_photos(tmp_path, tmp_path)} == {
        ("dfdc:1", "train", ""),
        ("dfdc:1", "train", "dfdc"),
        ("dfdc:2", "test", ""),
        ("dfdc:2", "test", "dfdc"),
        ("cfp:zoezed", "train", ""),
        ("lfw:alabel", "val", ""),
        ("lfw:yanyu", "val", ""),
        ("celeba:50", "val", ""),
        ("celeba:51", "train", ""),
        ("fairface:train/1.jpg", "train", ""),
        ("fairface:val/2.jpg", "val", ""),
        ("uadfv:07", "train", ""),
        ("uadfv:07", "train", "uadfv"),
        ("", "train", ""),
        ("", "train", "stylegan"),
    }
    assert {each.groups for each in public_photos(tmp_path, tmp_path)} == {(), ("race: White",), ("race: Black",)}
