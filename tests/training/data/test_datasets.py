from training.data.datasets import public_photos


def test_no_test_person_is_trained_on_and_nobody_is_in_two_splits(tmp_path):
    cfp_names = ["Jean Chretian", "Zoe Zed", "Al Abel", "Dana Doe"] + [""] * 446 + ["Yan Yu"]
    files = {
        "lfw-reserved.txt": "Jean_Chretien\nDana_Doe\n",
        "dfdc-people.csv": "video,person,split\na,1,train\nb,2,test\n",
        "dfdc/metadata.csv": "videoname,original\nfa.mp4,a.mp4\nfb.mp4,b.mp4\nfc.mp4,c.mp4\na.mp4,\n",
        "london/people.csv": "person,split\n",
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
    }
